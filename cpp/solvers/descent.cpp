#include "solvers/descent.hpp"

#include "core/threads.hpp"

namespace boxenet {
namespace {

// A round aims a little below the tolerance, as coefficients outside the set add to the gap.
constexpr double kAim = 0.7;

// After this many rounds without progress, a 16-bit copy is made again in doubles.
constexpr int kIdleRoundsForDoubles = 2;

// A sound copy leaves less than this share of a round's gain for the next round.
constexpr double kLeastProgress = 1e-2;

// The set for the lanes is chosen at this share of their least l1. A column that they lack costs a
// round at every later point, and a spare one costs little.
constexpr double kLookaheadMargin = 0.7;

// The first set's Gram matrix costs about one pass. After that the set may double, or quadruple
// while it is well short of m.
Index most_entering(const Design& design, Index size) {
  const Index first = static_cast<Index>(std::min(4 * std::sqrt(design.n), 8 + 0.4 * design.m));
  return std::max(first, std::clamp(design.m - size, size, 3 * size));
}

// A tall matrix is dear to read again, and its whole Gram matrix is small.
bool is_crowded(const Design& design, Index wanted) {
  return design.is_dense() && design.m >= 8 * design.n && design.n <= 1024 && 2 * wanted > design.n;
}

}  // namespace

bool Descent::prefers_whole_gram(const Design& design, Index problems) {
  if (design.n <= WorkingSet::kSmall) return true;
  // On a wider matrix, sweeps over all columns cost more than finding a set for each problem.
  const Index widest = std::clamp<Index>(design.m, 640, kLargestGram / 2);
  // Finding a set costs about a dozen passes.
  const double passes = design.n * (design.is_dense() ? 0.06 : 0.5);
  return problems > 1 && design.n <= widest && passes <= 12.0 * problems;
}

void Descent::open(const Matrix& matrix, Precision least) {
  matrix_ = &matrix;
  set_.open(matrix, least);
  minimiser_.clear();
  wants_dual_ = looking_ahead_ = false;
  renew();
}

void Descent::renew() {
  expected_gain_ = kInfinity;
  stagnation_ = {};
  may_use_dual_ = true;
}

void Descent::solve(State& state, const Penalty& penalty, const Options& options,
                    const Forecast* forecast) {
  // What a shadow proved at the last penalty does not hold at this one.
  if (state.source == State::Source::kShadow && state.finished(options)) state.advance(penalty);
  for (renew(); !state.finished(options); forecast = nullptr) {
    improve(state, penalty, options, forecast);
    if (state.needs_pass) state.advance(penalty);
    if (!state.finished(options) || matrix_->design->pass_cost() > 1e4) check_interrupt();
  }
}

void Descent::improve(State& state, const Penalty& penalty, const Options& options,
                      const Forecast* forecast) {
  may_use_dual_ &= penalty.l2 > 0;
  if (wants_dual_ && may_use_dual_) return solve_dual(state, penalty, options);
  state.stalled = !watch_progress(state);
  if (state.stalled) return;

  const Effort effort = choose_set(state, penalty, forecast);
  const double gain = selection_.inside + selection_.outside;
  set_.sub.load(*matrix_, state, penalty);
  Goal goal{effort,
            kAim * state.allowed(options.tol),
            std::max(1.0, state.certificate.bound / gain),
            selection_.violators,
            options.max_iter - state.n_iter,
            may_use_dual_,
            forecast ? forecast->direction : nullptr};
  Progress progress = minimiser_.minimise(set_, goal);
  state.n_iter += progress.steps;
  if (effort != Effort::kRough && !progress.wants_dual && state.n_iter < options.max_iter &&
      set_.shrink_to_doubles(state)) {
    set_.sub.load(*matrix_, state, penalty);
    goal.effort = Effort::kFull;
    goal.steps = options.max_iter - state.n_iter;
    progress = minimiser_.minimise(set_, goal);
    state.n_iter += progress.steps;
  }
  wants_dual_ = progress.wants_dual;
  expected_gain_ = std::max(kLeastProgress * gain, 100 * progress.gain_left);
  set_.sub.store(state);
  if (set_.precision() == Precision::kDouble && !penalty.total) spare_pass(state, penalty, options);
}

Index Descent::look_ahead(Lookahead& lookahead, const State& state, const Penalty& penalty,
                          const Lookahead::Points& points, const Forecast& forecast, double tol,
                          Index most_sweeps) {
  if (set_.is_whole() || minimiser_.is_pivoting() || wants_dual_ || set_.sub.size() == 0) return 0;
  set_.drop_gram();

  Penalty lower = penalty;
  lower.l1 *= kLookaheadMargin;
  selection_.rank(*matrix_, state, forecast.correlation, lower, set_.sub.index);
  looking_ahead_ = true;
  set_.drop_idle(selection_);
  selection_.choose(set_.sub.size());
  set_.add(selection_.entering);
  const auto& columns = dynamic_cast<const SparseColumns&>(set_.curvature());
  set_.sub.load(*matrix_, state, penalty);
  set_.sub.use(columns);
  return lookahead.run(set_.sub, columns, penalty, points, forecast.direction,
                       kAim * state.allowed(tol), most_sweeps);
}

// Finds the new correlations without reading the whole design, where it can.
void Descent::spare_pass(State& state, const Penalty& penalty, const Options& options) {
  const Design& design = *matrix_->design;
  if (set_.is_whole()) {
    const Iterate at = set_.sub.refresh();
    if (state.may_infer(at.residual_squared, options.tol))
      state.infer(at.correlation, at.residual_squared, penalty);
  } else if (matrix_->shadow && 3 * set_.sub.size() < design.n) {
    set_.screened_pass(state, penalty);
  }
}

// Tried once for each penalty. Along a path it stays in use while it succeeds.
void Descent::solve_dual(State& state, const Penalty& penalty, const Options& options) {
  if (state.source != State::Source::kPass) state.advance(penalty);

  dual_.solve(*matrix_, state, penalty, options);

  Index free = 0;
  for (Index j = 0; j < matrix_->design->n; ++j) free += penalty[j].is_free(state.x[j]);
  wants_dual_ = state.certificate.gap <= options.tol && free > matrix_->design->m;
  may_use_dual_ = false;
}

// Says whether another round is worth trying.
bool Descent::watch_progress(const State& state) {
  const int idle = stagnation_.watch(state.certificate);
  if (idle >= kIdleRoundsForDoubles && set_.raise_precision()) stagnation_ = {};
  return idle < Stagnation::kHopeless;
}

Effort Descent::choose_set(State& state, const Penalty& penalty, const Forecast* forecast) {
  const Design& design = *matrix_->design;
  const Indices& members = set_.sub.index;
  selection_.rank(*matrix_, state, forecast ? forecast->correlation : state.correlation.data(),
                  penalty, members);
  if (selection_.inside > expected_gain_) set_.raise_precision();
  if (set_.is_whole()) return Effort::kFull;
  if (matrix_->gram || prefers_whole_gram(design, 1) ||
      is_crowded(design, length(members) + selection_.violators)) {
    set_.take_all();
    return Effort::kFull;
  }

  // Columns that were taken in for the coming points look idle at this one.
  looking_ahead_ &= !forecast;
  if (!members.empty() && !looking_ahead_) set_.drop_idle(selection_);
  if (!minimiser_.is_pivoting() && !penalty.total && set_.has_gram() && set_.gram_saving() < 0)
    set_.drop_gram();
  const Index kept = length(members), most = most_entering(design, kept);
  selection_.choose(most);
  set_.add(selection_.entering);
  if (state.source == State::Source::kShadow) set_.read_exactly(state, kept);
  if (selection_.violators > most) return Effort::kRough;
  return forecast || 12 * selection_.violators <= length(members) ? Effort::kFull : Effort::kFair;
}

}  // namespace boxenet
