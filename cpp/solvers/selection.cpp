#include "solvers/selection.hpp"

namespace boxenet {
namespace {

// A sparse column's correlation moves in jumps, and a spare one is cheap. So a set that is nearly
// complete takes this many times the margin, which saved a round and a tenth of the time.
constexpr double kSparseMargin = 3;

}  // namespace

void Selection::rank(const Matrix& matrix, const State& state, const double* correlation,
                     const Penalty& penalty, const Indices& members) {
  const Index n = matrix.design->n;
  eagerness_.resize(n);
  const double nu = state.multiplier;
  for_blocks(n, [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    const double *x = state.x + first, *c = correlation + first, *scale = &matrix.scales[first];
    double* eagerness = &eagerness_[first];
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const Interval held = terms[i].balance(x[i]);
      const double above = c[i] - nu - held.high, below = held.low - (c[i] - nu);
      eagerness[i] = (above > below ? above : below) * scale[i];
    }
  });

  member_.assign(n, 0);
  among_free = 0;
  Index moving = 0;
  for (Index j : members) {
    member_[j] = 1;
    const double eager = std::max(eagerness_[j], 0.0);
    moving += eager > 0;
    among_free += penalty[j].is_free(state.x[j]) * eager * eager;
  }
  double sum = 0;
  Index count = 0;
#pragma omp simd reduction(+ : sum, count)
  for (Index j = 0; j < n; ++j) {
    const double gain = eagerness_[j] > 0 ? eagerness_[j] * eagerness_[j] : 0;
    sum += gain;
    count += gain > 0;
  }
  violators = count - moving;
  gain_ = sum;
  // The coming moves shift the other correlations by something like their own size.
  margin_ = count ? std::sqrt(sum / count) : 0;
  const bool widens = !matrix.design->is_dense() && 2 * violators < length(members);
  if (widens) margin_ *= kSparseMargin;
  most_useful_ = 4 * violators + 8 + (widens ? length(members) / 10 : 0);

  for (Candidates& side : candidates_) side.clear();
  free_.clear();
  // A branch on each coefficient would be mispredicted half of the time.
  near_.resize(n);
  Index found = 0;
  for (Index j = 0; j < n; ++j) {
    near_[found] = j;
    found += !(eagerness_[j] < -margin_) & !member_[j];
  }
  for (Index k = 0; k < found; ++k) {
    const Index j = near_[k];
    if (state.x[j] != 0 && penalty[j].is_free(state.x[j])) {
      free_.push_back(j);
    } else {
      const bool falls = penalty.total && penalty[j].violation(state.x[j], correlation[j] - nu) < 0;
      candidates_[falls].emplace_back(-eagerness_[j], j);
    }
  }
}

void Selection::choose(Index most) {
  entering = free_;
  const Index sides = candidates_[0].empty() || candidates_[1].empty() ? 1 : 2;
  for (Candidates& side : candidates_) {
    const Index count = std::min({(most + sides - 1) / sides, length(side), most_useful_});
    std::nth_element(side.begin(), side.begin() + count, side.end());
    for (Index k = 0; k < count; ++k) entering.push_back(side[k].second);
  }
  std::sort(entering.begin(), entering.end());
}

}  // namespace boxenet
