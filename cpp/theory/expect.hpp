// The expectation of an integrand over a prior, at many settings.
#pragma once

#include <algorithm>

#include "core/threads.hpp"
#include "theory/measure.hpp"

namespace boxenet::theory {

// One input at every setting. A stride of 0 repeats one number.
struct Column {
  const double* values;
  Index stride;
  double operator[](Index k) const { return values[k * stride]; }
};

// With more components than this, the lanes run over components instead of settings.
inline constexpr Index kFewComponents = 8;

// A reading of the clock costs about as much as one call of an integrand.
inline constexpr Index kCallsPerCheck = 256;

template <class Integrand>
class Accumulator {
 public:
  Accumulator(const Lanes* inputs, Index& calls) : integrand(inputs), calls_(calls) {}

  void operator()(const Components& x0) {
    Lanes terms[Integrand::kOutputs];
    integrand.given(x0, terms);
    for (int k = 0; k < Integrand::kOutputs; ++k) {
      each_lane([&](int i) { totals[k][i] += x0.weight[i] * terms[k][i]; });
    }
    if (++calls_ % kCallsPerCheck == 0) check_interrupt();
  }

  const Integrand integrand;
  Lanes totals[Integrand::kOutputs] = {};

 private:
  Index& calls_;
};

template <class Integrand>
void expect_across_settings(const Measure& measure, const Column* in, Index count, double* out) {
  Index calls = 0;
  Lanes inputs[Integrand::kInputs];
  Components x0;
  for (Index first = 0; first < count; first += kLanes) {
    const Index used = std::min<Index>(kLanes, count - first);
    for (int k = 0; k < Integrand::kInputs; ++k) {
      if (in[k].stride == 1 && used == kLanes) {
        std::copy_n(in[k].values + first, kLanes, inputs[k].values);
      } else {
        inputs[k] = repeated(in[k][first]);
        for (int i = 1; in[k].stride != 0 && i < used; ++i) inputs[k][i] = in[k][first + i];
      }
    }
    Accumulator<Integrand> add(inputs, calls);
    for (int j = 0; j < measure.count; ++j) {
      const Components& all = measure.blocks[0];
      x0 = {repeated(all.weight[j]), repeated(all.mean[j]), repeated(all.variance[j]),
            repeated(all.floor[j]), repeated(all.ceiling[j])};
      add(x0);
    }
    for (int k = 0; k < Integrand::kOutputs; ++k) {
      std::copy_n(add.totals[k].values, used, out + k * count + first);
    }
  }
}

template <class Integrand>
void expect_across_components(const Measure& measure, const Column* in, Index count, double* out) {
  Index calls = 0;
  Lanes inputs[Integrand::kInputs];
  for (Index setting = 0; setting < count; ++setting) {
    for (int k = 0; k < Integrand::kInputs; ++k) inputs[k] = repeated(in[k][setting]);
    Accumulator<Integrand> add(inputs, calls);
    for (const Components& x0 : measure.blocks) add(x0);
    if (measure.tree) measure.tree->visit(add.integrand.turns(), add);
    for (int k = 0; k < Integrand::kOutputs; ++k) out[k * count + setting] = sum(add.totals[k]);
  }
}

// Writes output k at setting j to out[k·count + j]. A setting's result does not depend on the rest.
template <class Integrand>
void expect(const Measure& measure, const Column* in, Index count, double* out) {
  if (!measure.tree && measure.count <= kFewComponents) {
    expect_across_settings<Integrand>(measure, in, count, out);
  } else {
    expect_across_components<Integrand>(measure, in, count, out);
  }
}

}  // namespace boxenet::theory
