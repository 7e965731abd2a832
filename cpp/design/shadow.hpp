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

  // Each entry of a column and of the residual is off by at most half a unit.
  double error() const override { return 1.01 * std::sqrt(m_) / kShortNorm; }

  void correlate(const double* residual, double* correlation) const override {
    const double scale = packing_scale<Short>(std::sqrt(dot(residual, residual, m_)));
    const double unit = scale > 0 ? 1 / scale : 0;
    Slab<Short> rounded(m_, 1);
    gather(View<const double>{residual, m_, 1, m_}, nullptr, &scale, 1, rounded, 0, 1);
    const Index n = length(units_), parts = std::max<Index>(1, m_ * n >> 21),
                depth = padded<Short>(m_);
    const Index ahead = 1 + 2048 / depth;
    parallel_for(parts, threads_, [&](Index part, int) {
      for (Index j = n * part / parts, end = n * (part + 1) / parts; j < end; ++j) {
        const Short *column = packed_.column(j),
                    *coming = packed_.column(std::min(j + ahead, n - 1));
        for (Index i = 0; i < std::min<Index>(depth, 512); i += 32) lanes::prefetch(coming + i);
        correlation[j] = unit * units_[j] *
                         std::inner_product(column, column + depth / 32 * 32, rounded.column(0),
                                            std::int32_t{0});
      }
    });
  }

 private:
  Index m_;
  int threads_;
  Slab<Short> packed_;
  Reals units_;
};

}  // namespace boxenet
