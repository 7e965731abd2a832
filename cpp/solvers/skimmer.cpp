#include "solvers/skimmer.hpp"

namespace boxenet {
namespace {

// What it costs each column of the design to be read from a list, and not in a plain pass.
constexpr double kListCost = 10;

// An image whose rounding is this many times the least still leaves the residual 13 digits.
constexpr double kMostMagnification = 1e3;

// Says whether the subproblem already had the image of the step, on the set's columns.
bool ensure_image(WorkingSet& set, const State& state) {
  Subproblem& sub = set.sub;
  if (sub.curvature == &set.columns() && sub.magnification < kMostMagnification) return true;
  for (Index i = 0; i < sub.size(); ++i) sub.step[i] = state.step[sub.index[i]];
  sub.use(set.columns());
  return false;
}

// This uses the image up.
void apply_image(WorkingSet& set, State& state) {
  set.columns().centre(set.sub.image.data());
  add_line(set.sub.image.data(), -1, set.design().m, state.residual.data());
  set.sub.curvature = nullptr;
}

// Marks the outsiders that may want to move, and says whether they are few.
bool mark_few(const Indices& members, State& state, const Penalty& penalty, Trend& trend) {
  state.mark_doubtful(penalty, trend.estimate(state), members, trend.marks);
  return trend.are_few(length(trend.marks) - length(members));
}

}  // namespace

void skim(WorkingSet& set, State& state, const Penalty& penalty, Trend& trend, bool has_latest,
          bool is_rough) {
  Subproblem& sub = set.sub;
  const Index n = set.design().n;
  const bool spares_members = set.design().gather_cost(sub.size()) > kListCost * n;
  if (state.source == State::Source::kPass) trend.note(state.residual, state.correlation, 0);
  has_latest &= ensure_image(set, state);
  if (spares_members && !has_latest) sub.refresh();
  has_latest |= spares_members;
  apply_image(set, state);

  const bool is_whole = is_rough || !mark_few(sub.index, state, penalty, trend);
  if (is_whole && !spares_members) {
    state.correlate();
  } else {
    if (is_whole) trend.marks.assign(n, 1);
    for (Index i = 0; i < sub.size(); ++i) {
      trend.marks[sub.index[i]] = !has_latest;
      state.correlation[sub.index[i]] = sub.latest[i];
    }
    state.correlate(trend.marked());
  }
  if (!is_whole) return state.settle_screened(penalty, sub.index);
  state.settle(penalty);
}

}  // namespace boxenet
