#include "solvers/certificate.hpp"

#include <cstdint>

namespace boxenet {
namespace {

// Where a coefficient has neither penalty nor bound, g* is finite only if a_jᵀq is exactly 0,
// which doubles cannot show. So a_jᵀq is forgiven this many roundings of |a_j|·|y|.
constexpr double kRoundings = 16;

struct Sums {
  double penalty = 0, slack = 0;
  double scale = 1;  // the largest s that keeps every g* finite
};

// The bracketed sum at q = s·r, leaving out the terms that are infinite. Each is convex in v, so
// where v is in doubt its worst value is at one of two ends.
template <int kEnds>
Sums add_terms(const Iterate& at, const Penalty& penalty, const Field& column_norms, double s) {
  const double doubt = 2 * at.doubt.correlation;
  const double noise = 2 * correlation_noise(at.residual_squared, at.target_squared);
  const double nu = at.multiplier, nu_noise = 2 * kRoundings * kEpsilon * std::abs(nu);
  double value = 0, slack = 0, scale = 1;
  for_blocks(at.n, [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    const double *x = at.x + first, *correlation = at.correlation + first;
    const double* norms = column_norms.from(first);

    // Most blocks of a sparse answer sit at 0 with room to spare, and add nothing.
    std::int64_t busy = kEnds > 1;
#pragma omp simd reduction(| : busy)
    for (Index i = 0; i < count; ++i) {
      busy |= (x[i] != 0) | !(2 * std::abs(correlation[i] - nu) <= terms[i].l1);
    }
    if (!busy) return;

    double block_value = 0, block_slack = 0, block_scale = 1;
#pragma omp simd reduction(+ : block_value, block_slack) reduction(min : block_scale)
    for (Index i = 0; i < count; ++i) {
      const Term g = terms[i];
      const double forgiven = noise * norms[i] + nu_noise;
      double worst = 0;
      for (int side = 1 - kEnds; side < kEnds; side += 2) {
        const double v = s * (2 * (correlation[i] - nu) + (side ? side * doubt * norms[i] : 0));
        const double excess = soft_threshold(v, g.l1 + forgiven);
        // One division serves both cases: the maximiser z of v·z - g(z), or the s that tames it.
        const bool linear = g.l2 == 0;
        const double ratio = (linear ? g.l1 : excess) / (linear ? std::abs(v) : 2 * g.l2);
        const double far = excess > 0 ? kInfinity : excess < 0 ? -kInfinity : 0;
        const double peak = clip(linear ? far : ratio, g.lower, g.upper);
        const bool infinite = std::abs(peak) == kInfinity;
        const double z = infinite ? x[i] : peak, limit = infinite ? (linear ? ratio : 0) : 1;
        const double term =
            std::abs(g.l1 * (std::abs(x[i]) - std::abs(z)) + (x[i] - z) * (g.l2 * (x[i] + z) - v));
        worst = term < worst ? worst : term;
        block_scale = limit < block_scale ? limit : block_scale;
      }
      block_value += g.value(x[i]);
      block_slack += worst;
    }
    value += block_value;
    slack += block_slack;
    scale = std::min(scale, block_scale);
  });
  return {value, slack, scale};
}

}  // namespace

double correlation_noise(double residual_squared, double target_squared) {
  return kRoundings * kEpsilon * std::sqrt(std::max(residual_squared, target_squared));
}

Certificate certify(const Iterate& at, const Penalty& penalty, const Field& column_norms) {
  const auto add = at.doubt.correlation > 0 ? add_terms<2> : add_terms<1>;
  Sums sums = add(at, penalty, column_norms, 1);
  const double objective = at.residual_squared + sums.penalty, s = sums.scale;
  if (s < 1) sums = add(at, penalty, column_norms, s);
  const double apart = (1 - s) * std::sqrt(at.residual_squared) + at.doubt.residual;
  const double at_scale = sums.scale < 1 ? kInfinity : apart * apart + sums.slack;
  const double at_zero = objective + at.doubt.residual * at.doubt.residual;
  const double bound = (at_scale < at_zero ? at_scale : at_zero) + at.doubt.square;
  return {objective, bound == 0 ? 0 : bound / gap_unit(objective, at.target_squared), bound, s};
}

double best_multiplier(const Iterate& at, const Penalty& penalty, const Field& column_norms) {
  if (!penalty.total) return 0;
  // Each coefficient is optimal for an interval of ν. Take the middle of what they share.
  const double noise = 0.5 * correlation_noise(at.residual_squared, at.target_squared);
  double least = -kInfinity, most = kInfinity, least_norm = 0, most_norm = 0;
  for (Index j = 0; j < at.n; ++j) {
    const Interval held = penalty[j].balance(at.x[j]);
    const double norm = column_norms[j];
    const double low = at.correlation[j] - held.high - noise * norm,
                 high = at.correlation[j] - held.low + noise * norm;
    if (low > least) least = low, least_norm = norm;
    if (high < most) most = high, most_norm = norm;
  }
  if (!std::isfinite(least + most)) return clip(0, least, most);
  // Where they disagree, the shorter column has the smaller rounding error.
  const double share =
      least > most && least_norm + most_norm > 0 ? least_norm / (least_norm + most_norm) : 0.5;
  return (1 - share) * least + share * most;
}

}  // namespace boxenet
