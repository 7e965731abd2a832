#include "solvers/selection.hpp"

namespace boxenet {
namespace {

// A short sparse column's correlation moves in jumps, and a spare one is cheap. So a set that is
// nearly complete takes this many times the margin, which saved a round and a tenth of the time.
constexpr double kSparseMargin = 3;

// Short means read in under this many nanoseconds. With 500 entries each, spare columns cost a
// fifth of a solve.
constexpr double kCheapColumn = 100;

// Candidates that this many halvings of their range do not tell apart count as equally eager.
constexpr int kMostHalvings = 40;

// The multiplier that suits the free members best. The certificate's is pulled halfway to the most
// eager outsider, which would make every member look eager too.
double mean_slope(const Matrix& matrix, const State& state, const double* correlation,
                  const Penalty& penalty, const Indices& members) {
  double sum = 0, weights = 0;
  for (Index j : members) {
    const Term g = penalty[j];
    const double x = state.x[j];
    if (!g.is_free(x)) continue;
    const double weight = 1 / (matrix.squares[j] + g.l2);
    sum += weight * (correlation[j] - g.half_slope(x, x));
    weights += weight;
  }
  return weights > 0 ? sum / weights : state.multiplier;
}

}  // namespace

void Selection::rank(const Matrix& matrix, const State& state, const double* correlation,
                     const Penalty& penalty, const Indices& members) {
  const Index n = matrix.design->n;
  eagerness_.resize(n);
  const double nu = penalty.total ? mean_slope(matrix, state, correlation, penalty, members) : 0;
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
  among_free = most_eager_member_ = 0;
  Index moving = 0;
  for (Index j : members) {
    member_[j] = 1;
    const double eager = std::max(eagerness_[j], 0.0);
    moving += eager > 0;
    most_eager_member_ = std::max(most_eager_member_, eager);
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
  const bool widens = !matrix.design->is_dense() && matrix.design->pass_cost() < kCheapColumn * n &&
                      2 * violators < length(members);
  if (widens) margin_ *= kSparseMargin;
  most_useful_ = 4 * violators + 8 + (widens ? length(members) / 10 : 0);

  list_candidates(state, correlation, penalty, nu);
}

void Selection::list_candidates(const State& state, const double* correlation,
                                const Penalty& penalty, double nu) {
  for (Indices* list : {&candidates_[0], &candidates_[1], &free_}) list->clear();
  for_blocks(length(eagerness_), [&](Index first, Index count) {
    // A branch on each coefficient would be mispredicted half of the time.
    Index near[Field::kBlock], found = 0, kept = 0;
    const double least = -margin_;
    for (Index j = first; j < first + count; ++j) {
      near[found] = j;
      found += !(eagerness_[j] < least) & !member_[j];
    }
    for (Index k = 0; k < found; ++k) {
      const Index j = near[k];
      if (state.x[j] != 0 && penalty[j].is_free(state.x[j])) {
        free_.push_back(j);
      } else if (penalty.total && penalty[j].violation(state.x[j], correlation[j] - nu) < 0) {
        candidates_[1].push_back(j);
      } else {
        near[kept++] = j;
      }
    }
    candidates_[0].insert(candidates_[0].end(), near, near + kept);
  });
}

bool Selection::has_outstanding() const {
  const auto stands_out = [&](Index j) { return eagerness_[j] > most_eager_member_; };
  return std::any_of(candidates_.begin(), candidates_.end(), [&](const Indices& side) {
    return std::any_of(side.begin(), side.end(), stands_out);
  });
}

void Selection::choose(Index most) {
  entering = free_;
  const Index sides = candidates_[0].empty() || candidates_[1].empty() ? 1 : 2;
  for (const Indices& side : candidates_) {
    const Index count = std::min({(most + sides - 1) / sides, length(side), most_useful_});
    const Index before = length(entering);
    if (count > 0) take_most_eager(side, count);
    std::inplace_merge(entering.begin(), entering.begin() + before, entering.end());
  }
}

void Selection::choose_all() {
  entering.clear();
  for (Index j = 0; j < length(member_); ++j) {
    if (!member_[j]) entering.push_back(j);
  }
}

// Bisects for the least eagerness that enters. Counting has no branch to mispredict, and keeps the
// candidates in order: std::nth_element and a sort took five times as long.
void Selection::take_most_eager(const Indices& side, Index count) {
  const Index size = length(side);
  keys_.resize(size);
  double* keys = keys_.data();
  for (Index k = 0; k < size; ++k) keys[k] = eagerness_[side[k]];
  double low = -margin_, high = entries(keys_).maxCoeff();
  Index above_high = 0;
  for (int halving = 0; halving < kMostHalvings && above_high < count && count < size; ++halving) {
    const double middle = (low + high) / 2;
    Index above = 0;
    for (Index k = 0; k < size; ++k) above += keys[k] > middle;
    if (above > count) {
      low = middle;
    } else {
      high = middle, above_high = above;
    }
  }
  Index at = length(entering), ties = count - above_high;
  entering.resize(at + size);
  for (Index k = 0; k < size; ++k) {
    const bool is_sure = keys[k] > high, is_tie = !is_sure & !(keys[k] < low) & (ties > 0);
    entering[at] = side[k];
    at += is_sure | is_tie;
    ties -= is_tie;
  }
  entering.resize(at);
}

}  // namespace boxenet
