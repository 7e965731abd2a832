#include "solvers/skimmer.hpp"

namespace boxenet {
namespace {

// What it costs each column of the design to be read from a list, and not in a plain pass.
constexpr double kListCost = 10;

// Says whether the subproblem already had the image of the step, on the set's columns.
bool ensure_image(WorkingSet& set, const State& state) {
  Subproblem& sub = set.sub;
  if (sub.curvature == &set.columns() && sub.is_image_plain) return true;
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

}  // namespace

void Skimmer::skim(WorkingSet& set, State& state, const Penalty& penalty, bool has_latest,
                   bool is_rough) {
  Subproblem& sub = set.sub;
  const Index n = set.design().n;
  const bool spares_members = set.design().gather_cost(sub.size()) > kListCost * n;
  if (state.source == State::Source::kPass) trend_.note(state.residual, state.correlation, 0);
  has_latest &= ensure_image(set, state);
  if (spares_members && !has_latest) sub.refresh();
  has_latest |= spares_members;
  apply_image(set, state);

  const bool is_whole = is_rough || !mark_few(sub.index, state, penalty);
  if (is_whole && !spares_members) {
    state.correlate();
  } else {
    if (is_whole) marks_.assign(n, 1);
    for (Index i = 0; i < sub.size(); ++i) {
      marks_[sub.index[i]] = !has_latest;
      state.correlation[sub.index[i]] = sub.latest[i];
    }
    state.correlate(support(marks_.data(), n));
  }
  if (!is_whole) return state.settle_screened(penalty, sub.index);
  state.settle(penalty);
}

// Marks the outsiders that may want to move, and says whether they are few.
bool Skimmer::mark_few(const Indices& members, State& state, const Penalty& penalty) {
  state.mark_doubtful(penalty, trend_.estimate(state), members, marks_);
  return Trend::are_few(marks_, length(marks_) - length(members));
}

}  // namespace boxenet
