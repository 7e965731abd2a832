#include "solvers/total.hpp"

#include <numeric>
#include <tuple>

namespace boxenet {

void meet_total(const Penalty& penalty, Index n, const double* correlation, const double* norms,
                double* x, double* step) {
  double lacking = *penalty.total, size = 0;
  for (Index j = 0; j < n; ++j) {
    lacking -= x[j];
    size += std::abs(x[j]);
  }
  const double rounding = 4 * kEpsilon * std::max(size, std::abs(*penalty.total));
  if (std::abs(lacking) <= rounding) return;

  // A rounding error is not worth a zero or a bound, so only free coefficients take it up.
  const bool slight = std::abs(lacking) <= n * rounding;
  std::vector<std::tuple<bool, double, Index>> queue;
  for (Index j = 0; j < n; ++j) {
    const bool free = x[j] != 0 && penalty[j].is_free(x[j]);
    const double appeal = lacking * (2 * correlation[j] - lacking * norms[j] * norms[j]);
    if (free || !slight) queue.emplace_back(free, free ? -norms[j] : appeal, j);
  }
  std::make_heap(queue.begin(), queue.end());
  for (; !queue.empty() && std::abs(lacking) > rounding; queue.pop_back()) {
    std::pop_heap(queue.begin(), queue.end());
    const Index j = std::get<2>(queue.back());
    const double next = clip(x[j] + lacking, penalty.lower[j], penalty.upper[j]);
    lacking -= next - x[j];
    step[j] += next - x[j];
    x[j] = next;
  }
  // If x was huge, the sum that it had hid an error that now shows.
  double new_size = 0;
  for (Index j = 0; j < n; ++j) new_size += std::abs(x[j]);
  if (new_size < 0.5 * size) meet_total(penalty, n, correlation, norms, x, step);
}

// Σz falls piecewise linearly in the multiplier: Newton's method, inside a bracket.
double proximal_point(const Penalty& penalty, Index n, const double* pull, const double* inverse,
                      double guess, double* z) {
  double nu = penalty.total ? guess : 0, low = -kInfinity, high = kInfinity, stride = 0;
  for (int round = 0; round < 400; ++round) {
    double sum = 0, size = 0, slope = 0;
    for_blocks(n, [&](Index first, Index count) {
      const Penalty::Block terms = penalty.from(first);
      for (Index i = 0, j = first; i < count; ++i, ++j) {
        z[j] = terms[i].minimiser(pull[j] - nu, inverse[j]);
      }
      for (Index i = 0, j = first; penalty.total && i < count; ++i, ++j) {
        sum += z[j];
        size += std::abs(z[j]);
        slope += terms[i].is_free(z[j]) ? inverse[j] : 0;
      }
    });
    const double excess = sum - penalty.total.value_or(0);
    if (std::abs(excess) <= 4 * kEpsilon * size) break;
    (excess > 0 ? low : high) = nu;
    double next = nu + excess / slope;
    if (next == nu) break;
    if (!(next > low && next < high)) {
      stride = std::max(4 * stride, std::abs(excess) / std::accumulate(inverse, inverse + n, 0.0));
      stride = std::max(stride, 4 * kEpsilon * std::abs(nu));
      next = std::isfinite(high - low) ? 0.5 * (low + high) : nu + std::copysign(stride, excess);
    }
    if (next == low || next == high) break;
    nu = next;
  }
  return nu;
}

}  // namespace boxenet
