// What one trial is asked, and what it reports.
#pragma once

#include <cmath>

#include "core/penalty.hpp"

namespace boxenet {

// y = H·x0 + z with z ~ N(0, noise_var), and the solver sees the m × n matrix A = γH + εΩ.
struct Setting {
  Index m, n;
  double noise_var, eps2;
  Term term;
  double tol;

  double gamma() const { return std::sqrt(1 - eps2); }
  double entry_deviation() const { return 1 / std::sqrt(static_cast<double>(n)); }
  Penalty penalty() const { return {term.l1, term.l2, term.lower, term.upper}; }

  // For Gaussian H and Ω, y has the law of A·γx0 plus independent noise of this deviation.
  double equivalent_noise(const double* x0) const {
    double power = 0;
    for (Index j = 0; j < n; ++j) power += x0[j] * x0[j];
    return std::sqrt(noise_var + eps2 * power / static_cast<double>(n));
  }
};

struct Report {
  double gap;
  double misfit;   // F(x) / |y|²
  Index products;  // with the implicit matrix
  bool dense;      // whether the dense solver gave the answer
};

}  // namespace boxenet
