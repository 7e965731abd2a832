#include "solvers/growth.hpp"

#include <utility>

namespace boxenet {
namespace {

// The first set has this many times √n columns. A dense one is smaller, as its passes are cheap on
// the 16-bit copy and its Gram matrix is not.
constexpr double kFirstDense = 2, kFirstSparse = 4;

// Idle members of a dense set count towards its growth up to this many for each one in use.
constexpr double kMostMembersPerUsed = 1.2;

// A set leaps only if it is full, and its sweeps' gains fell at this rate.
constexpr double kQuickRate = 0.2;

// The forecast was short by up to this factor.
constexpr double kLeapMargin = 2;

// Sweeps from a cold start stay quick with this many columns for each row, and more as l2 takes
// over their curvature. Leaps to sets of 0.2 to 1 columns a row cost up to a third more time.
constexpr double kMostCrowding = 0.15;

// Whether nothing holds a coefficient at 0, and one small Gram matrix would solve for them all. On
// squarer or sparse designs, sweeps from a cold start took up to twice as long as a growing set.
bool is_quick_ridge(const Design& design, const Penalty& penalty) {
  const bool is_oblong = design.is_tall() || (penalty.l2 > 0 && design.n > 2 * design.m);
  return penalty.l1 == 0 && design.is_dense() && is_oblong &&
         penalty.count_free(Reals(design.n).data(), design.n) > 0.9 * design.n;
}

}  // namespace

Index Growth::steady(const Design& design, Index members, Index used) {
  const double roots = design.is_dense() ? kFirstDense : kFirstSparse;
  const Index first = static_cast<Index>(std::min(roots * std::sqrt(design.n), 8 + 0.4 * design.m));
  const Index size = design.is_dense()
                         ? std::min(members, static_cast<Index>(kMostMembersPerUsed * used))
                         : members;
  return std::max(first, std::clamp(design.m - size, size, 3 * size));
}

// Each column that came into use has satisfied so many violators. The next are taken to do the
// same.
Index Growth::foresee(const Matrix& matrix, const Penalty& penalty, const Counts& now) {
  const Counts last = std::exchange(last_, now);
  if (now.members == 0 && is_quick_ridge(*matrix.design, penalty)) return now.violators;
  const Index gained = now.used - last.used;
  if (last.violators == 0 || gained <= 0 || !now.is_full() || rate_ > kQuickRate) return 0;
  const double share = 1.0 * gained / std::max(gained, last.violators - now.violators);
  const double expected = std::min(1.0, kLeapMargin * share) * now.violators;
  const double ridge = penalty.l2 / (entries(matrix.squares).mean() + penalty.l2);
  const double crowding = (1 - ridge) * (now.used + expected) / matrix.design->m;
  return crowding < kMostCrowding + ridge ? static_cast<Index>(expected) : 0;
}

}  // namespace boxenet
