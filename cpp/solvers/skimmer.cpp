#include "solvers/skimmer.hpp"

namespace boxenet {
namespace {

// Past this share of the outsiders all are read, which also makes the next bounds tight.
constexpr double kMostSkimmed = 0.3;

// What it costs each column of the design to be read from a list, and not in a plain pass.
constexpr double kListCost = 10;

// A larger t would only magnify rounding.
constexpr double kFarthest = 1e3;

// Says whether the subproblem already had the image of the step, on the set's columns.
bool ensure_image(WorkingSet& set, const State& state) {
  Subproblem& sub = set.sub;
  if (sub.curvature == &set.columns() && sub.is_image_plain) return true;
  for (Index i = 0; i < sub.size(); ++i) sub.step[i] = state.step[sub.index[i]];
  sub.use(set.columns());
  return false;
}

}  // namespace

void Skimmer::skim(WorkingSet& set, State& state, const Penalty& penalty, bool has_latest,
                   bool is_rough) {
  Subproblem& sub = set.sub;
  const Index n = set.design().n;
  const bool spares_members = set.design().gather_cost(sub.size()) > kListCost * n;
  if (state.source == State::Source::kPass) anchor_ = state.correlation;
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
  between_.swap(since_);
  response_.swap(anchor_);
  add_line(state.correlation.data(), -1, n, response_.data());
  state.settle(penalty);
}

// This uses the image up.
void Skimmer::apply_image(WorkingSet& set, State& state) {
  Reals& image = set.sub.image;
  const Index m = set.design().m;
  set.columns().centre(image.data());
  add_line(image.data(), -1, m, state.residual.data());
  if (state.source == State::Source::kPass) {
    since_.swap(image);
  } else {
    add_line(image.data(), 1, m, since_.data());
  }
  set.sub.curvature = nullptr;
}

// Marks the outsiders that may want to move, and says whether they are few.
bool Skimmer::mark_few(const Indices& members, State& state, const Penalty& penalty) {
  state.mark_doubtful(penalty, estimate(state), members, marks_);
  const Index n = length(marks_);
  return entries(marks_).sum() <= kMostSkimmed * (n - length(members));
}

// Fills the state's correlations, and returns |e| with an allowance for rounding.
double Skimmer::estimate(State& state) const {
  const Index m = length(state.residual);
  const double square = dot(since_.data(), since_.data(), m);
  state.correlation = anchor_;
  double explained = 0, t = 0;
  if (!between_.empty()) {
    const double inner = dot(since_.data(), between_.data(), m);
    const double best = inner / dot(between_.data(), between_.data(), m);
    if (std::abs(best) < kFarthest) t = best;
    explained = t * inner;
    add_line(response_.data(), -t, length(response_), state.correlation.data());
  }
  return std::sqrt(std::max(0.0, square - explained) + 4 * m * kEpsilon * square) +
         (1 + std::abs(t)) * correlation_noise(state.residual_squared, state.target_squared);
}

}  // namespace boxenet
