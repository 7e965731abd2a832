#include "solvers/shortcuts.hpp"

#include <utility>

namespace boxenet {
namespace {

// A screen reads the shadow again once the residual's moves have made its error this many times
// larger.
constexpr double kMostStaleness = 4;

// The gap also bounds the error in an inferred objective, which a loose tolerance should not
// coarsen.
constexpr double kLargestDoubtedGap = 1e-8;

double norm_of(const Reals& v) { return std::sqrt(dot(v.data(), v.data(), length(v))); }

// After a step whose image has the norm u, and lies up to `apart` from the true one. Its
// correlations are off by `error`, relative to both norms.
Doubt doubt_of(double u, double error, double apart) {
  return {apart, error * u, apart * (2 * u + apart)};
}

// Renews the marked correlations at least. The others have been proved idle.
void read_shadow(const WorkingSet& set, State& state, Trend& trend, double error) {
  const bool are_few = trend.are_few(set.design().n - set.sub.size());
  const Indices marked = are_few ? trend.marked() : Indices();
  set.matrix().shadow->correlate(state.residual.data(), state.correlation.data(),
                                 set.design().threads, are_few ? &marked : nullptr);
  if (!are_few) trend.note(state.residual, state.correlation, error);
}

// Moves the state's step into its residual.
void apply_step(WorkingSet& set, State& state) {
  set.hold_exactly(state);
  for (Index slot = 0; slot < set.sub.size(); ++slot) {
    const double step = std::exchange(state.step[set.sub.index[slot]], 0.0);
    if (step != 0) set.exact().add(slot, -step, state.residual.data());
  }
  // Outsiders may have moved too: before they left the set, or in a projection.
  const Move rest{state.step.data(), state.residual.data(), nullptr};
  set.design().advance(&rest, 1);
}

}  // namespace

// With Ã for the set's columns and d for the step, the residual's stand-in moves by u = Ã·d. Each
// a_jᵀu is then off by at most error·|a_j|·|u|, and u itself by error·Σ|a_j||d_j|.
bool infer(WorkingSet& set, State& state, const Penalty& penalty, double tol) {
  Subproblem& sub = set.sub;
  tol = std::min(tol, kLargestDoubtedGap);
  const double error = set.whole_error();
  // One step's doubt is bounded here, so it must start from none.
  if (error == kInfinity || (error > 0 && state.source != State::Source::kPass)) return false;
  if (error > 0) sub.use(set.gram());  // extrapolation has magnified the image's rounding
  const Iterate at = sub.refresh();
  if (error == 0 && !state.may_infer(at.residual_squared, tol)) return false;
  std::copy_n(at.correlation, at.n, state.correlation.begin());

  Doubt doubt;
  if (error > 0) {
    const double reach = sub.reach();
    // The last term covers the Gram matrix's own rounding, where the step's columns cancel.
    const double u = std::sqrt(std::abs(dot(sub.step.data(), sub.image.data(), at.n))) +
                     std::sqrt(at.n * kEpsilon) * reach;
    doubt = doubt_of(u, error, error * reach);
  }
  state.infer(at.residual_squared, penalty, doubt);
  return error == 0 || state.certificate.gap <= tol;
}

// The same, where each a_jᵀu comes from the shadow.
bool infer_from_shadow(WorkingSet& set, State& state, const Penalty& penalty, double tol) {
  Subproblem& sub = set.sub;
  const Shadow& shadow = *set.matrix().shadow;
  tol = std::min(tol, kLargestDoubtedGap);
  // The set's columns have had their norms restored, which moves them once more.
  const double apart = 3 * shadow.column_error() * sub.reach();
  const auto doubt = [&](double square) {
    return doubt_of(std::sqrt(std::abs(square)), shadow.error(), apart);
  };

  // The round's own image foretells whether the doubt would be too large.
  const Doubt foreseen =
      doubt(sub.curvature->inner(sub.step.data(), sub.image.data(), sub.image.data()));
  const Iterate at{
      sub.size(), sub.x.data(), sub.latest.data(), state.residual_squared, sub.target_squared,
      0,          foreseen};
  if (certify(at, sub.penalty, Field(sub.norm.data())).bound > state.allowed(tol)) return false;

  sub.use(set.columns());
  const double square = entries(sub.image).square().sum();
  const double squared =
      state.residual_squared - 2 * dot(sub.step.data(), sub.base.data(), sub.size()) + square;
  if (!state.may_infer(squared, tol)) return false;
  Reals fall(state.correlation.size());
  shadow.correlate(sub.image.data(), fall.data(), set.design().threads);
  add_line(fall.data(), -1, length(fall), state.correlation.data());
  state.infer(squared, penalty, doubt(square));
  return state.certificate.gap <= tol;
}

void estimate(WorkingSet& set, State& state) {
  const Subproblem& sub = set.sub;
  const bool has_image = sub.curvature == &set.columns();
  Reals image;
  if (!has_image) sub.image_of_step(set.columns(), image);
  double saved = 0;
  for (Index slot = 0; slot < sub.size(); ++slot) {
    saved += sub.term(slot).value(sub.x[slot] - sub.step[slot]) - sub.term(slot).value(sub.x[slot]);
  }
  state.estimate(has_image ? sub.image : image, saved);
}

void screen(WorkingSet& set, State& state, const Penalty& penalty, Trend& trend) {
  const Shadow& shadow = *set.matrix().shadow;
  if (state.is_estimate()) {
    const Reals& q = state.estimated_residual;
    trend.note(q, state.correlation, shadow.error() * norm_of(q));
  } else if (state.source == State::Source::kPass) {
    trend.note(state.residual, state.correlation, 0);
  }
  apply_step(set, state);
  const double error = trend.estimate(state),
               fresh_error = shadow.error() * norm_of(state.residual);
  state.mark_doubtful(penalty, error, set.sub.index, trend.marks);
  if (error > kMostStaleness * fresh_error) {
    read_shadow(set, state, trend, fresh_error);
    state.mark_doubtful(penalty, fresh_error, set.sub.index, trend.marks);
  }
  const Indices joining = trend.marked();
  if (length(joining) > set.sub.size() + kFewColumns) {
    state.correlate();
    trend.note(state.residual, state.correlation, 0);
  } else {
    set.add(joining);
    set.read_exactly(state, 0);
  }
  state.settle_screened(penalty, set.sub.index);
}

}  // namespace boxenet
