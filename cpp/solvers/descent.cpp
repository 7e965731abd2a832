#include "solvers/descent.hpp"

#include <cstdio>

#include "core/threads.hpp"

namespace boxenet {
namespace {

const bool kTrace = getenv("TRACE");

// The share of a round's gain at which sweeps stop, while the set is still far from complete and
// once it is nearly so. Below the last, a 16-bit copy has nothing more to say.
constexpr double kRoughShare = 3e-2, kFairShare = 1e-4, kShortShare = 1e-10;

// Sweeps are tried again once their last estimate has faded.
constexpr double kForgetting = 0.95;

// What Newton's method on the dual is expected to take.
constexpr int kDualSteps = 4;

constexpr Index kLargestPivotedTotal = 1500;

constexpr Index kSmallWhole = 48;

// A column that the lanes lack costs a round at every later point, and a spare one costs little.
constexpr double kLookaheadMargin = 0.7;

constexpr int kMostIdleRounds = 6;
constexpr double kLeastProgress = 1e-2;

// Sweeps over the free coefficients alone, between two over the whole set.
constexpr Index kSweepsPerVisit = 3;

}  // namespace

bool Descent::prefers_whole_gram(const Design& design, Index sides) {
  if (design.n <= kSmallWhole) return true;
  // A right-hand side that finds its own set costs about a dozen passes.
  const double per_pass = design.is_dense() ? 0.06 : 0.5;
  return sides > 1 && design.n <= kLargestGram / 2 && design.n * per_pass <= 12.0 * sides;
}

void Descent::open(const Matrix& matrix, Precision least) {
  matrix_ = &matrix;
  set_.open(matrix, least);
  regret_ = sweeps_cost_ = 0;
  wants_dual_ = false;
  renew();
}

void Descent::renew() {
  best_objective_ = best_gap_ = expected_gain_ = kInfinity;
  idle_rounds_ = 0;
  may_use_dual_ = true;
}

void Descent::solve(State& state, const Penalty& penalty, const Options& options,
                    const Forecast* forecast) {
  if (state.source == State::Source::kShadow && state.finished(options)) state.advance(penalty);
  for (renew(); !state.finished(options); forecast = nullptr) {
    improve(state, penalty, options, forecast);
    if (state.needs_pass) state.advance(penalty);
    if (!state.finished(options) || matrix_->design->pass_cost() > 1e4) check_interrupt();
  }
}

void Descent::improve(State& state, const Penalty& penalty, const Options& options,
                      const Forecast* forecast) {
  may_use_dual_ &= penalty.l2 > 0 && !penalty.total;
  if (wants_dual_ && may_use_dual_) return solve_dual(state, penalty, options);
  state.stalled = !watch_progress(state);
  if (state.stalled) return;
  const double share = choose_set(state, penalty, forecast);
  if (state.source == State::Source::kShadow && !set_.is_whole()) {
    set_.read_exactly(state, set_.sub.size() - length(selection_.entering));
  }
  set_.sub.load(*matrix_, state, penalty);
  reload();
  const double gain = selection_.inside + selection_.outside;
  const Goal goal{0.7 * state.allowed(options.tol), std::max(1.0, state.certificate.bound / gain),
                  share, options.max_iter - state.n_iter};
  const Index steps = set_.sub.size() ? minimise(goal, forecast) : 1;
  state.n_iter += steps;
  if (set_.precision() == Precision::kShort) {
    expected_gain_ = std::max(kLeastProgress * gain, 100 * last_decrease_);
  }
  if (kTrace) {
    Index free = 0;
    for (Index i = 0; i < set_.sub.size(); ++i) free += set_.sub.is_free(i);
    printf(
        "gap %.1e viol %ld enter %ld set %ld free %ld share %g steps %ld gram %d dbl %d piv %d\n",
        state.certificate.gap, selection_.violators, length(selection_.entering), set_.sub.size(),
        free, share, steps, set_.has_gram(), set_.precision() == Precision::kDouble,
        sweeps_cost_ > 0);
  }
  set_.sub.store(state);
  if (set_.precision() == Precision::kDouble && !penalty.total) spare_pass(state, penalty, options);
}

Index Descent::look_ahead(Lookahead& lookahead, const State& state, const Penalty& penalty,
                          const Lookahead::Points& points, const Forecast& forecast, double tol,
                          Index most_sweeps) {
  if (set_.is_whole() || sweeps_cost_ > 0 || wants_dual_ || set_.sub.size() == 0) return 0;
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
                       0.6 * state.allowed(tol), most_sweeps);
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
  if (kTrace) printf("dual -> gap %.1e it %ld\n", state.certificate.gap, state.n_iter);
  Index free = 0;
  for (Index j = 0; j < matrix_->design->n; ++j) free += penalty[j].is_free(state.x[j]);
  wants_dual_ = state.certificate.gap <= options.tol && free > matrix_->design->m;
  may_use_dual_ = false;
}

// Says whether another round is worth trying.
bool Descent::watch_progress(const State& state) {
  const auto [objective, gap, bound] = state.certificate;
  const bool advanced = objective < best_objective_ * (1 - 1e-13) || gap < 0.7 * best_gap_;
  idle_rounds_ = advanced ? 0 : idle_rounds_ + 1;
  best_objective_ = std::min(best_objective_, objective);
  best_gap_ = std::min(best_gap_, gap);
  if (idle_rounds_ >= 2 && set_.raise_precision()) idle_rounds_ = 0;
  return idle_rounds_ < kMostIdleRounds;
}

// Returns the share at which this round's sweeps may stop.
double Descent::choose_set(const State& state, const Penalty& penalty, const Forecast* forecast) {
  const Design& design = *matrix_->design;
  const Indices& members = set_.sub.index;
  const double* correlation = forecast ? forecast->correlation : state.correlation.data();
  selection_.rank(*matrix_, state, correlation, penalty, members);
  if (selection_.inside > expected_gain_) set_.raise_precision();
  if (set_.is_whole()) return 0;

  // A tall matrix is dear to read again, and its Gram matrix is small.
  const bool crowded = design.is_dense() && design.m >= 8 * design.n && design.n <= 1024 &&
                       2 * (length(members) + selection_.violators) > design.n;
  if (matrix_->gram || crowded || prefers_whole_gram(design, 1)) {
    set_.take_all();
    return 0;
  }

  // Columns that were taken in for the coming points look idle at this one.
  looking_ahead_ &= !forecast;
  if (!members.empty() && !looking_ahead_) set_.drop_idle(selection_);
  // The first set's Gram matrix costs about one pass. After that it may double, or quadruple while
  // well short of m.
  const Index first = static_cast<Index>(std::min(6 * std::sqrt(design.n), 8 + 0.4 * design.m));
  const Index most = std::max(
      first, std::min(3 * length(members), std::max(length(members), design.m - length(members))));
  selection_.choose(most);
  set_.add(selection_.entering);
  if (sweeps_cost_ == 0 && !penalty.total && set_.gram_saving() < 0) set_.drop_gram();
  if (selection_.violators > most) return kRoughShare;
  return forecast || 20 * selection_.violators <= length(members) ? 0 : kFairShare;
}

void Descent::reload() {
  set_.sub.use(set_.curvature());
  sweeper_.restart();
}

// Returns the number of sweeps and Newton steps taken.
Index Descent::minimise(Goal goal, const Forecast* forecast) {
  Subproblem& sub = set_.sub;

  // Gradient steps under a total make every coefficient free, and pivoting must then undo that.
  if (sub.penalty.total && (set_.is_whole() || sub.size() <= kLargestPivotedTotal))
    return pivot(goal.steps);
  const bool rough = goal.share == kRoughShare;
  if (!rough && set_.has_gram() && sweeps_cost_ > 0 &&
      set_.pivoter.cost(sub, sub.count_free(), selection_.violators) < sweeps_cost_) {
    sweeps_cost_ *= kForgetting;
    return pivot(goal.steps);
  }
  if (!rough) sweeps_cost_ = 0;
  if (forecast && !sub.penalty.total) sweeper_.follow(sub, forecast->direction);

  const double rounding =
      1e-2 * std::pow(correlation_noise(sub.residual_squared, sub.target_squared), 2);
  double gained = 0, spent = 0, unchecked = 0, rate = 0.5, last = 0;
  bool everywhere = true;
  for (Index steps = 1;; ++steps) {
    const Sweep sweep = sweeper_.sweep(sub, everywhere);
    gained += sweep.decrease;
    spent += sweep.cost;
    if ((unchecked += sweep.cost) > 1e5) unchecked = 0, check_interrupt();
    if (steps > 1)
      rate += (std::min(2.0, sweep.decrease / last) - rate) / std::min(steps - 1.0, 5.0);
    last = last_decrease_ = sweep.decrease;

    const double floor =
        std::max(rounding, set_.precision() == Precision::kShort ? kShortShare * gained : 0);
    const double early = rough || spent > matrix_->design->pass_cost() ? goal.share * gained : 0;
    if (steps >= goal.steps || (everywhere && last <= std::max(floor, early))) return steps;
    const double next = last * std::min(rate, 1.0);
    if (next * goal.looseness <= goal.bound) {
      const double bound = sub.bound();
      if (bound <= goal.bound)
        return steps + (is_cheap_to_pivot(sweep) ? pivot(goal.steps - steps) : 0);
      goal.looseness = bound / next;
      everywhere = true;
    } else {
      everywhere = set_.has_gram() || steps % kSweepsPerVisit == 0 ||
                   10 * sweep.changes > sweep.free || last <= std::max(floor, early);
    }
    if (last == 0) return steps;

    const double target = std::max({goal.bound / goal.looseness, floor, goal.share * gained});
    // A rate read from few sweeps is trusted only so far.
    const double sweeps_left = std::min(
        std::log(std::min(target / last, 0.5)) / std::log(std::min(rate, 0.999)), 5.0 * steps);
    const Design& design = *matrix_->design;
    wants_dual_ =
        may_use_dual_ && steps >= 2 && sweep.free > 2 * design.m &&
        spent + sweeps_left * sweep.cost > kDualSteps * DualNewton::step_cost(design, sweep.free);
    if (wants_dual_) return steps;
    if (steps >= 2 && !rough && upgrade(sweep, sweeps_left, spent))
      return steps + pivot(goal.steps - steps);
  }
}

// A small problem gets its exact answer, not just a certified one.
bool Descent::is_cheap_to_pivot(const Sweep& sweep) const {
  return set_.is_whole() && set_.precision() == Precision::kDouble && sweep.free <= kSmallWhole;
}

// Forms the Gram matrix once that pays, and says whether pivoting should take over.
bool Descent::upgrade(const Sweep& sweep, double sweeps_left, double spent) {
  const double ahead = sweeps_left * sweep.cost, gram_cost = set_.gram_cost();
  if (!set_.has_gram()) {
    const double saving = std::max(0.0, sweep.free * set_.gram_saving());
    regret_ += saving;
    if (regret_ + sweeps_left * saving > gram_cost) {
      set_.form_gram();
      reload();
      return false;
    }
  }
  const double by_sweeps = std::max(ahead, spent);
  if (by_sweeps < gram_cost ||
      by_sweeps < gram_cost + set_.pivoter.cost(set_.sub, sweep.free, 3 * sweep.changes)) {
    return false;
  }
  sweeps_cost_ = ahead + spent;
  return true;
}

Index Descent::pivot(Index most_steps) {
  last_decrease_ = 0;
  Index steps = 0;
  do {
    set_.form_gram();
    if (set_.sub.curvature != &set_.gram()) set_.sub.use(set_.gram());
    steps += set_.pivoter.minimise(set_.sub, set_.gram(), most_steps - steps);
    if (set_.pivoter.needs_doubles()) set_.sub.curvature = nullptr;
  } while (set_.pivoter.needs_doubles() && set_.raise_precision());
  return steps;
}

}  // namespace boxenet
