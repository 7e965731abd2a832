// A rough copy of a whole matrix, which gives Aᵀr quickly and to within a known error.
#pragma once

#include "core/threads.hpp"
#include "design/packed.hpp"

namespace boxenet {

class ShortShadow final : public Shadow {
 public:
  template <class T>
  ShortShadow(View<const T> a, const double* norms, int threads)
      : m_(a.rows), threads_(threads), packed_(a.rows, a.columns), units_(a.columns) {
    std::transform(norms, norms + a.columns, units_.begin(), packing_scale<Short>);
    gather(a, nullptr, units_.data(), a.columns, packed_, 0, threads);
    for (double& unit : units_) unit = unit > 0 ? 1 / unit : 0;
  }

  // Each entry is off by at most half a unit. The rest covers rounding in the sums.
  double error() const override { return 0.501 * std::sqrt(m_) / kShortNorm; }

  void correlate(const double* residual, double* correlation) const override {
    const Index n = length(units_), parts = std::max<Index>(1, m_ * n >> 21);
    parallel_for(parts, threads_, [&](Index part, int) {
      in_groups(n * part / parts, n * (part + 1) / parts, [&](Index j, auto count) {
        dots(group_of<count()>(j, [&](Index k) { return packed_.column(k); }), residual, m_,
             correlation + j);
      });
    });
    for (Index j = 0; j < n; ++j) correlation[j] *= units_[j];
  }

 private:
  Index m_;
  int threads_;
  Slab<Short> packed_;
  Reals units_;
};

}  // namespace boxenet
