#include "solvers/descent.hpp"

#include "core/threads.hpp"

namespace boxenet {
namespace {

// A round aims a little below the tolerance, as coefficients outside the set add to the gap.
constexpr double kAim = 0.7;

// A 16-bit Gram matrix's own doubt takes up to half of the tolerance, and they add as square roots.
constexpr double kDoubtedAim = 0.02;

// After this many rounds without progress, a 16-bit copy is made again in doubles.
constexpr int kIdleRoundsForDoubles = 2;

// A sound copy leaves less than this share of a round's gain for the next round.
constexpr double kLeastProgress = 1e-2;

// Near the end, neither the objective nor the gap of unpenalised coefficients shows progress. A
// round that leaves only this share of the gain has made some all the same.
constexpr double kClearFall = 1e-6;

// The set for the lanes is chosen at this share of their least l1. A column that they lack costs a
// round at every later point, and a spare one costs little.
constexpr double kLookaheadMargin = 0.7;

// Lanes cannot use a Gram matrix. They give way to one that saves this many times what it costs.
constexpr double kLanesGain = 20;

// Estimated correlations give way to exact ones once they promise only this many times their noise.
// From 3 to 300 made no difference.
constexpr double kLeastGainOverNoise = 30;

// With this many members for each outsider that wants to move, a round is likely to be the last.
constexpr Index kMembersPerViolator = 12;

// A set that leaps to this share of the columns takes them all, which saves a round and its pass.
constexpr double kNearlyAll = 0.7;

// A round has outgrown its set once it gains this many times what was foreseen, unless that is
// below the second share of the objective. A near-exact fit of 5000 rows took 3 s in place of 26.
constexpr double kMostOutgrowth = 30, kLeastOutgrowth = 1e-10;

// Finding a set costs about this many passes. On a sparse matrix an easy one costs far less.
constexpr double kPassesPerDenseSet = 12, kPassesPerSparseSet = 4;

// A Gram matrix of all columns is formed for one tall problem up to this width. With AVX2, sweeps
// on the columns were level with it at 200, and over twice as quick at 600.
constexpr Index kWidestTall = lanes::kFillsLine ? 1024 : 200;

// Up to this width, sweeps on a Gram matrix are cheap however few the rows.
constexpr Index kAlwaysNarrow = 640;

// Sweeps on the Gram matrix of sparse columns cost about as much as they save at the first width,
// plus the second for each entry of a column.
constexpr double kNarrowSparse = 300, kWidthPerEntry = 3.5;

// Far more columns want to move at first than end up free. With over this many that do not, a set
// was quicker than the whole Gram matrix, by up to 2.4 times.
constexpr Index kMostUnwanted = 50;

// Under this much collinearity all columns want to move, however few are needed.
constexpr double kMisleadingCollinearity = 5;

// A tall matrix is dear to read again, and its whole Gram matrix is small.
bool is_crowded(const WorkingSet& set, const State& state, Index violators, Index expected) {
  const Design& design = set.design();
  const Index wanted = set.sub.size() + violators;
  if (set.has_gram() && 2 * set.sub.size() > design.n) return false;
  if (state.is_estimate() || !design.is_dense() || !design.is_tall() || design.n > kWidestTall)
    return false;
  return wanted > std::max(design.n / 2, design.n - kMostUnwanted) &&
         (expected >= violators ||
          !set.matrix().shows_collinearity(state.correlation, state.residual_squared,
                                           kMisleadingCollinearity));
}

}  // namespace

bool Descent::prefers_whole_gram(const Design& design, double problems) {
  if (design.n <= kFewColumns) return true;
  // On a wider matrix, sweeps over all columns cost more than finding a set for each problem.
  const double widest = design.is_dense()
                            ? std::max(design.m, kAlwaysNarrow)
                            : kNarrowSparse + kWidthPerEntry * design.pass_cost() / design.n;
  const double passes = design.is_dense() ? kPassesPerDenseSet : kPassesPerSparseSet;
  return problems > 1 && design.n <= std::min(widest, kLargestGram / 2.0) &&
         design.gram_cost() <= passes * problems * design.pass_cost();
}

void Descent::open(const Matrix& matrix, Copies copies) {
  matrix_ = &matrix;
  set_.open(matrix, copies);
  minimiser_.clear();
  trend_.clear();
  momentum_.open(matrix);
  projection_.clear();
  dual_.clear();
  wants_dual_ = looking_ahead_ = false;
  renew();
}

void Descent::renew() {
  expected_gain_ = kInfinity;
  last_gain_ = 0;
  was_rough_ = false;
  growth_.renew();
  stagnation_ = estimates_ = {};
  best_.reset();
  dual_.renew();
  momentum_.renew();
  projection_.renew();
}

void Descent::solve(State& state, const Penalty& penalty, const Options& options,
                    const Forecast* forecast) {
  // What a screen proved at the last penalty does not hold at this one.
  if (state.source == State::Source::kScreen && state.finished(options)) state.advance(penalty);
  for (renew(); !state.finished(options); forecast = nullptr) {
    improve(state, penalty, options, forecast);
    if (state.needs_pass) state.advance(penalty);
    if (!state.finished(options) || matrix_->design->pass_cost() > 1e4) check_interrupt();
  }
}

void Descent::improve(State& state, const Penalty& penalty, const Options& options,
                      const Forecast* forecast) {
  if (wants_dual_ && penalty.l2 > 0) return solve_dual(state, penalty, options);
  if (projection_.finish(*matrix_, state, penalty, options.tol))
    return renew_exactly(state, penalty);
  const bool goes_on = watch_progress(state);
  state.stalled = !goes_on && !state.is_estimate();
  if (state.stalled) return best_->restore(state, penalty, options);

  selection_.rank(*matrix_, state, forecast ? forecast->correlation : state.correlation.data(),
                  penalty, set_.sub.index);
  if (state.is_estimate() && (!goes_on || is_near_noise(state)))
    return renew_exactly(state, penalty);

  if (!set_.has_gram() && !minimiser_.is_dominated() &&
      momentum_.is_due(state, penalty, options, selection_.violators))
    return momentum_.solve(state, penalty, options);

  const Effort effort = choose_set(state, penalty, forecast);
  was_rough_ = effort == Effort::kRough;
  const Progress progress = minimise(state, penalty, options, effort, forecast);
  spare_pass(state, penalty, options, effort, progress);
}

bool Descent::is_near_noise(const State& state) const {
  return selection_.gain() <=
         kLeastGainOverNoise * set_.sub.size() * set_.noise() * state.estimated_size;
}

Progress Descent::minimise(State& state, const Penalty& penalty, const Options& options,
                           Effort effort, const Forecast* forecast) {
  set_.load(state, penalty);
  set_.sub.spares_loose = projection_.is_pending();
  const double tol = (set_.is_whole() && set_.whole_error() > 0 ? kDoubtedAim : kAim) * options.tol;
  const Goal goal{
      effort,
      tol,
      state.allowed(tol),
      std::max(1.0, projection_.bound(state) / selection_.gain()),
      selection_.violators,
      options.max_iter - state.n_iter,
      state.estimated_size,
      penalty.l2 > 0 ? &dual_ : nullptr,
      std::max(kMostOutgrowth * selection_.gain(), kLeastOutgrowth * state.certificate.objective),
      state.pivots_first,
      stagnation_.rounds() > 0 && selection_.gain() >= kClearFall * last_gain_,
      forecast ? forecast->direction : nullptr};
  const Progress progress = minimiser_.minimise(set_, goal);
  state.n_iter += progress.steps;
  growth_.watch(progress.rate);
  wants_dual_ = progress.wants_dual;
  last_gain_ = selection_.gain();
  // The noise of all estimated rounds shows at once, in the next pass.
  expected_gain_ = std::max({kLeastProgress * selection_.gain(), 100 * progress.gain_left,
                             state.is_estimate() ? expected_gain_ : 0});
  set_.store(state);
  return progress;
}

Index Descent::look_ahead(Lookahead& lookahead, State& state, const Penalty& penalty,
                          const Lookahead::Points& points, const Forecast& forecast, double tol,
                          Index most_sweeps) {
  if (set_.is_whole() || minimiser_.is_pivoting() || wants_dual_ || momentum_.has_tried() ||
      set_.sub.size() == 0)
    return 0;
  if (set_.has_gram() && set_.gram_saving() > kLanesGain * Gram::column_cost(set_.sub.size()))
    return 0;

  set_.drop_gram();

  Penalty lower = penalty;
  lower.l1 *= kLookaheadMargin;
  selection_.rank(*matrix_, state, forecast.correlation, lower, set_.sub.index);
  looking_ahead_ = true;
  set_.drop_idle(selection_);
  selection_.choose(set_.sub.size());
  admit(state);
  const auto& columns = dynamic_cast<const PaddedColumns&>(set_.curvature());
  set_.sub.load(*matrix_, state, penalty);
  set_.sub.spares_loose = projection_.is_pending();
  set_.sub.use(columns);
  return lookahead.run(set_.sub, columns, penalty, points, forecast.direction,
                       kAim * state.allowed(tol), most_sweeps);
}

// Finds the new correlations without reading the whole design, where it can.
void Descent::spare_pass(State& state, const Penalty& penalty, const Options& options,
                         Effort effort, const Progress& progress) {
  const bool is_early = state.n_iter < options.max_iter &&
                        (effort < Effort::kFair ||
                         (effort == Effort::kFair &&
                          set_.design().gather_cost(set_.sub.count_free()) > set_.pass_cost()));
  if (is_early && set_.can_estimate() && state.source != State::Source::kInferred) {
    estimate(set_, state);
    state.multiplier = set_.sub.multiplier;
  } else if (set_.can_skim(penalty) && stagnation_.rounds() == 0) {
    skim(set_, state, penalty, trend_, progress.has_latest, effort < Effort::kFair);
  } else if (!try_inference(state, penalty, options, progress)) {
    renew_exactly(state, penalty);
  }
}

bool Descent::try_inference(State& state, const Penalty& penalty, const Options& options,
                            const Progress& progress) {
  if (set_.can_infer(penalty)) return infer(set_, state, penalty, options.tol);
  return progress.has_latest && state.source == State::Source::kPass && !penalty.total &&
         set_.can_estimate() && !set_.can_screen(state, penalty) &&
         infer_from_shadow(set_, state, penalty, options.tol);
}

// After a screen, those who enter have only rough correlations.
void Descent::admit(State& state) {
  const Index kept = set_.sub.size();
  set_.add(selection_.entering);
  if (state.source != State::Source::kScreen) return;
  set_.design().is_dense() ? set_.read_exactly(state, kept) : state.correlate(selection_.entering);
}

void Descent::renew_exactly(State& state, const Penalty& penalty) {
  state.needs_pass = true;
  if (set_.can_screen(state, penalty)) screen(set_, state, penalty, trend_);
}

// Along a path it stays in use while it succeeds. Conjugate gradients slow down as the free columns
// come to form a square.
void Descent::solve_dual(State& state, const Penalty& penalty, const Options& options) {
  if (state.source != State::Source::kPass) state.advance(penalty);
  dual_.solve(*matrix_, state, penalty, options);
  const Design& design = *matrix_->design;
  wants_dual_ = state.certificate.gap <= options.tol &&
                penalty.count_free(state.x, design.n) > (design.is_dense() ? 1 : 2) * design.m;
}

// Says whether another round is worth trying.
bool Descent::watch_progress(const State& state) {
  if (state.is_estimate()) return estimates_.watch(state.certificate) < kIdleRoundsForDoubles;
  if (!best_) best_.emplace(state);
  best_->watch(state);
  const int idle = stagnation_.watch(state.certificate);
  if (idle >= kIdleRoundsForDoubles && set_.raise_precision()) stagnation_ = {};
  return idle < Stagnation::kHopeless;
}

bool Descent::has_few_violators() const {
  return kMembersPerViolator * selection_.violators <= set_.sub.size();
}

Effort Descent::choose_set(State& state, const Penalty& penalty, const Forecast* forecast) {
  const Design& design = *matrix_->design;
  const Indices& members = set_.sub.index;
  if (!state.is_estimate() && selection_.among_free > expected_gain_) set_.raise_precision();
  if (set_.is_whole()) return Effort::kFull;
  const Growth::Counts counts{length(members), state.count_nonzero(members), selection_.violators};
  // Members that are still far from their minimum make outsiders look eager too. Growing on that
  // took twice the time, with a few strong factors and a short answer.
  if (was_rough_ && !has_few_violators() && !counts.is_full() && !selection_.has_outstanding()) {
    selection_.choose(0);
    admit(state);
    return Effort::kClear;
  }

  const Index used = counts.used, expected = growth_.foresee(*matrix_, penalty, counts);
  if (matrix_->gram || prefers_whole_gram(design, 1) ||
      is_crowded(set_, state, selection_.violators, expected)) {
    set_.take_all();
    return Effort::kFull;
  }
  if (expected > 0 && used + expected > kNearlyAll * design.n) {
    set_.drop_gram();
    selection_.choose_all();
    admit(state);
    return Effort::kFull;
  }

  // Columns that were taken in for the coming points look idle at this one.
  looking_ahead_ &= !forecast;
  if (!members.empty() && !looking_ahead_) set_.drop_idle(selection_);
  const Index kept = length(members), most = std::max(expected, Growth::steady(design, kept, used));
  selection_.choose(most);
  // A set that doubles must earn its Gram matrix again.
  const Index size = kept + length(selection_.entering);
  const bool pivots = minimiser_.is_pivoting() || state.pivots_first;
  if (!pivots && set_.has_gram() &&
      (set_.gram_saving() < 0 || (size > 2 * kept && !set_.is_gram_cheap(size))))
    set_.drop_gram();
  admit(state);
  if (selection_.violators > most) return Effort::kRough;
  return forecast || has_few_violators() ? Effort::kFull : Effort::kFair;
}

}  // namespace boxenet
