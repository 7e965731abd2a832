#include "solvers/minimiser.hpp"

#include "core/threads.hpp"

namespace boxenet {
namespace {

// Sweeps stop when one gains only this share of what the round has gained, for each effort.
constexpr double kShares[] = {1.5e-2, 5e-4, 5e-4, 0};
// Below this share the image's rounding drowns a sweep's step, and extrapolation would magnify
// it. The next round starts from a fresh image.
constexpr double kLeastShare = 1e-13;
// Sweeps stop at this share of the noise that the next pass will undo.
constexpr double kNoiseShare = 0.2;

// On dependent columns that noise has no minimum. Gains this steady, within this many times of it,
// only follow it.
constexpr double kDriftRate = 0.9, kDriftNoises = 30;

// A set of which under such a share is in use may well be complete, so its round is no longer
// rough. With a few strong factors and a short answer, that halved the time.
constexpr double kRoomyDense = 0.7, kRoomySparse = 0.5;

// Such a dense set sheds its idle members before it gets a Gram matrix, if that saves this many
// passes. A deconvolution took up to three times as long without.
constexpr double kPassesForShedding = 6;

// Even a rough round goes on until it has cost this share of a pass, which may then be the last.
constexpr double kRoughPassShare = 0.1;

// Of this many sweeps on columns, one visits the coefficients that are not free.
constexpr Index kSweepsPerVisit = 3;
// With this share of them free, every sweep does. A round can then end a sweep sooner.
constexpr double kNearlyAllFree = 0.85;

// Each extrapolation magnifies the gap that rounding leaves between x and its image, so that after
// 150 sweeps x was off by 100. This often, the image is built again if that gap has come to matter.
constexpr Index kSweepsPerAudit = 32;

// Sweeps are tried again once their last estimate has faded.
constexpr double kForgetting = 0.95;

// Extrapolation makes sweeps end sooner than their early rate suggests.
constexpr double kPivotCaution = 1.3;

// Newton steps that the dual is expected to take.
constexpr double kDualSteps = 4;

// With this share of all coefficients free and settled, as in a ridge, one step is enough. On dense
// columns it also costs less than foreseen. That saved up to five sixths of the time.
constexpr double kRidgeShare = 0.97, kSettledDualSteps = 0.3;

// The dual needs two free coefficients for each row, or this many if it is settled or sparse.
constexpr double kFreePerRowIfCheap = 1.3;

// Finding the band costs a few sweeps, so quick rounds do not look for it.
constexpr Index kSweepsBeforeBand = 24;

// Steps on a band start once sweeps have cost, or will cost, this many of them. At 10, a long
// deconvolution took over three times the sweeps and a third more time.
constexpr double kBandStepsOfWaiting = 3;

// The fewest sweeps between Newton steps on a band.
constexpr double kSweepsPerBandStep = 8;

// A problem that is to start by pivoting does so on sets up to this size.
constexpr Index kLargestPivotedTotal = 1500;

// From this many sweeps on, their rate is also read over the last half or more.
constexpr Index kSweepsForSteadyRate = 16;

// A lasso's answer has at most one free coefficient for each row.
constexpr double kMostFreePerRow = 1.12;

// What the sweeps of one round have done, and what that foretells.
struct Pace {
  void record(const Sweep& sweep) {
    if (++count > 1)
      rate += (std::min(2.0, sweep.decrease / last) - rate) / std::min(count - 1.0, 5.0);
    gained += last = sweep.decrease;
    spent += sweep.cost;
    if ((count & (count - 1)) == 0) earlier = std::exchange(later, {count, last});
  }
  double next() const { return last * std::min(rate, 1.0); }
  // Extrapolations and changes of order make the last few sweeps look slower than they are.
  double steady_rate() const {
    if (count < kSweepsForSteadyRate) return rate;
    return std::min(rate, std::pow(last / earlier.decrease, 1.0 / (count - earlier.count)));
  }
  // A rate read from few sweeps is trusted only so far.
  double sweeps_until(double decrease, double rate) const {
    return std::min(std::log(std::min(decrease / last, 0.5)) / std::log(std::min(rate, 0.999)),
                    5.0 * count);
  }

  Index count = 0;
  double gained = 0, spent = 0, last = 0, rate = 0.5;
  struct {
    Index count;
    double decrease;
  } earlier{}, later{};  // at the last two powers of two
};

// A sweep that gains no more than this only stirs rounding errors.
double rounding_gain(const Subproblem& sub) {
  const double noise = correlation_noise(sub.residual_squared, sub.target_squared);
  return 1e-2 * noise * noise +
         kEpsilon * kEpsilon * weighted_square(sub.square.data(), sub.x.data(), sub.size());
}

double share_in_use(const Subproblem& sub) {
  return 1.0 * (entries(sub.x) != 0).count() / sub.size();
}

bool is_roomy(const WorkingSet& set) {
  return share_in_use(set.sub) < (set.design().is_dense() ? kRoomyDense : kRoomySparse);
}

// Whether a round should end in place of forming a Gram matrix, so that the next has a smaller set.
// With more coefficients free than rows, sweeps are too far from the end to show which are idle.
bool pays_to_shed(const WorkingSet& set, const Sweep& sweep) {
  return set.design().is_dense() && sweep.free < set.design().m && is_roomy(set) &&
         set.gram_cost() * (1 - std::pow(share_in_use(set.sub), 2)) >
             kPassesForShedding * set.pass_cost();
}

// Whether the l2 term weighs enough to keep more coefficients free than there are rows.
bool is_like_ridge(const Subproblem& sub) {
  double l1_term = 0;
  for (Index i = 0; i < sub.size(); ++i) l1_term += sub.l1[i] * std::abs(sub.x[i]);
  return weighted_square(sub.l2.data(), sub.x.data(), sub.size()) > 0.02 * l1_term;
}

// Whether a path's answer has grown so wide that the dual should take over, whatever the l1 term.
// It lost severalfold where only repeated columns and a faint l2 made it so, and on sparse columns.
bool has_outgrown_rows(const Subproblem& sub, const Design& design, const Goal& goal, Index free) {
  constexpr double kFaint = 1e-3;
  return goal.direction && design.is_dense() && free > 2 * design.m &&
         entries(sub.l2).sum() > kFaint * entries(sub.square).sum();
}

// A faint l2 may yet keep every copy of a repeated column free. The dual is then less sure to be
// quick, so it is tried once sweeps have cost as much as it can. It can fail from a distant start,
// and each failure doubles the wait.
bool prefers_dual(const Subproblem& sub, const Design& design, const Goal& goal, const Sweep& sweep,
                  double spent, double ahead) {
  const bool is_settled =
      sweep.changes == 0 && design.is_dense() && sweep.free > kRidgeShare * design.n;
  const double free_per_row = is_settled || !design.is_dense() ? kFreePerRowIfCheap : 2;
  if (!goal.dual || sweep.free <= free_per_row * design.m) return false;
  const double step = goal.dual->step_cost(sub, design, sweep.free);
  if (spent > std::ldexp(DualNewton::kMostSteps * step, goal.dual->tries())) return true;
  // A total can hold the l1 term all but still, so that its size says nothing.
  return goal.is_dual_untried() &&
         spent + ahead > (is_settled ? kSettledDualSteps : kDualSteps) * step &&
         (sub.penalty.total || is_like_ridge(sub) ||
          has_outgrown_rows(sub, design, goal, sweep.free));
}

// On collinear columns, sweeps spread a lasso over far more coefficients than its answer has.
// Pivoting up from none of them took a third of the time of pivoting down from there. The objective
// rises for a while, so there must be steps enough to finish.
bool is_overfull(const Subproblem& sub, const Design& design, const Sweep& sweep,
                 const Goal& goal) {
  return sweep.free > kMostFreePerRow * design.m && goal.steps > 10 * sub.size() &&
         !goal.direction && !is_like_ridge(sub);
}

void thin_out(Subproblem& sub) {
  for (Index i = 0; i < sub.size(); ++i) {
    if (!sub.is_free(i) || sub.l1[i] == 0) continue;
    sub.step[i] += sub.term(i).rest() - sub.x[i];
    sub.x[i] = sub.term(i).rest();
  }
  sub.curvature = nullptr;
}

Index pivot(WorkingSet& set, Index most_steps) {
  Index steps = 0;
  do {
    set.form_gram();
    if (set.sub.curvature != &set.gram()) set.sub.use(set.gram());
    steps += set.pivoter.minimise(set.sub, set.gram(), most_steps - steps);
  } while (set.pivoter.needs_doubles() && set.raise_precision());
  return steps;
}

}  // namespace

Progress Minimiser::minimise(WorkingSet& set, const Goal& goal) {
  if (set.sub.size() == 0) return {1};
  if (set.is_gram_cheap(set.sub.size())) set.form_gram();
  restart(set);
  if (starts_by_pivoting(set, goal)) {
    const Index steps = pivot(set, goal.steps);
    // No sweeps came first, so it is here that a wide ridge problem under a total shows.
    const bool wide = set.sub.penalty.total && set.sub.count_free() > 2 * set.design().m + 50;
    return {steps, 0, goal.is_dual_untried() && wide && set.design().m <= kLargestGram};
  }
  if (goal.direction) sweeper_.follow(set.sub, goal.direction);
  return sweep(set, goal);
}

void Minimiser::restart(WorkingSet& set) {
  set.sub.use(set.curvature());
  sweeper_.restart();
}

bool Minimiser::starts_by_pivoting(WorkingSet& set, const Goal& goal) {
  const Subproblem& sub = set.sub;
  const bool fits = set.is_whole() || sub.size() <= kLargestPivotedTotal;
  if ((sub.penalty.total && set.is_small()) || (goal.pivots_first && fits)) return true;
  // Sweeps under a total, and banded steps, can stall short of the last digits, which pivoting
  // finds.
  if (goal.is_stuck && (has_used_band_ || sub.penalty.total) && sub.size() <= kLargestGram)
    return true;
  if (goal.effort == Effort::kRough || !is_pivoting()) return false;
  // A path may since have freed so many that the dual, which sweeps lead to, is cheaper still.
  const Index free = sub.count_free();
  const bool suits_dual =
      goal.is_dual_untried() && has_outgrown_rows(sub, set.design(), goal, free);
  const double dual =
      suits_dual ? kDualSteps * goal.dual->step_cost(sub, set.design(), free) : kInfinity;
  const bool pays =
      set.has_gram() && set.pivoter.cost(sub, free, goal.changes) < std::min(sweeps_cost_, dual);
  sweeps_cost_ *= pays ? kForgetting : 0;
  return pays;
}

Progress Minimiser::sweep(WorkingSet& set, const Goal& goal) {
  Subproblem& sub = set.sub;
  const Design& design = set.design();
  bool rough = goal.effort == Effort::kRough;
  double share = kShares[static_cast<int>(goal.effort)];
  const double rounding = rounding_gain(sub);
  double looseness = goal.looseness, allowed = goal.allowed;
  Pace pace;
  band_due_ = 0;
  // The set may not shrink after all, so the round after such an end goes on.
  const bool may_shed = !std::exchange(has_shed_, false) && !goal.direction;
  const auto finish_by_pivoting = [&] {
    return Progress{pace.count + pivot(set, goal.steps - pace.count)};
  };

  for (bool everywhere = true;;) {
    const Sweep sweep = sweeper_.sweep(sub, everywhere);
    pace.record(sweep);
    if (sweep.cost > 1e4 || pace.count % 64 == 0) check_interrupt();

    if (rough && pace.count > 1 && is_roomy(set)) {
      rough = false;
      share = kShares[static_cast<int>(Effort::kFair)];
    }
    // Where pivoting cannot end a long round, a pass must show whom the set has come to lack.
    if (!rough && sub.size() > kLargestGram && pace.gained > goal.outgrown)
      share = kShares[static_cast<int>(Effort::kFair)];
    // Stopping early means another pass, so sweeps go on while they have cost less than one.
    const bool may_stop = pace.spent > (rough ? kRoughPassShare : 1) * set.pass_cost();
    const double noise =
        kNoiseShare * sweep.free * set.noise() * (goal.estimated_size + pace.gained);
    const double enough = std::max(
        {rounding, noise, (may_stop ? std::max(share, kLeastShare) : kLeastShare) * pace.gained});
    const bool drifts = pace.rate > kDriftRate && pace.last <= kDriftNoises * noise;
    const bool spent = pace.last <= enough || drifts, near = pace.next() * looseness <= allowed;
    if (pace.count >= goal.steps || (spent && everywhere))
      return {pace.count, pace.last, false, false, pace.rate};

    if (near) {
      const Certificate now = sub.certificate();

      // The tolerance is a share of the objective, which this round may have lowered by much.
      allowed = goal.tol * gap_unit(now.objective + sub.outside, sub.target_squared);
      // A small problem gets its exact answer, not just a certified one.
      if (now.bound <= allowed)
        return set.is_small() ? finish_by_pivoting() : Progress{pace.count, pace.last, false, true};
      looseness = now.bound / pace.next();
    }
    everywhere = spent || near || set.has_gram() || pace.count % kSweepsPerVisit == 0 ||
                 10 * sweep.changes > sweep.free || sweep.free > kNearlyAllFree * sub.size();
    if (pace.count % kSweepsPerAudit == 0 && sub.drift() > pace.last) restart(set);
    if (pace.count < 2 || spent) continue;

    const double aim = std::max({allowed / looseness, enough, share * pace.gained});
    const double sweeps_left = pace.sweeps_until(aim, pace.rate);
    const double ahead = sweeps_left * sweep.cost;
    if (prefers_dual(sub, design, goal, sweep, pace.spent, ahead))
      return {pace.count, pace.last, true};
    if (rough) continue;
    if (pace.count >= kSweepsBeforeBand) pace.spent += consider_band(set, sweep, pace.spent, ahead);
    // Waiting would forgo the quick start that an overfull set allows.
    const double rate = sweep.free > kMostFreePerRow * design.m ? pace.rate : pace.steady_rate();
    const bool pivots =
        std::max(pace.sweeps_until(aim, rate) * sweep.cost, pace.spent) >
        set.gram_cost() + kPivotCaution * set.pivoter.cost(sub, sweep.free, 3 * sweep.changes);
    // However much it would have saved, a Gram matrix is in vain just before the end.
    const bool is_late =
        goal.effort == Effort::kFull && !goal.direction && ahead <= set.gram_cost();
    if (!pivots && (is_late || !earns_gram(set, sweep, sweeps_left))) continue;
    has_shed_ = may_shed && pays_to_shed(set, sweep);
    if (has_shed_) return {pace.count, pace.last, false, false, pace.rate};
    if (pivots) {
      if (!is_pivoting() && is_overfull(sub, design, sweep, goal)) {
        thin_out(sub);
        if (sub.penalty.total) restart(set), sweeper_.balance(sub);
      }
      // A set that may yet grow severalfold should not have to keep its Gram matrix.
      if (goal.effort >= Effort::kFair) sweeps_cost_ = ahead + pace.spent;
      return finish_by_pivoting();
    }
    set.form_gram();
    restart(set);
  }
}

// Takes a Newton step on the band if one is due and the sweeps are dear enough. Returns its cost.
double Minimiser::consider_band(WorkingSet& set, const Sweep& sweep, double spent, double ahead) {
  const auto* design = dynamic_cast<const SparseDesign*>(&set.design());
  if (!design || spent < band_due_) return 0;
  if (std::max(spent, ahead) < BandNewton::kUsualSteps * BandNewton::least_cost(sweep.free))
    return 0;
  const double cost = band_.cost(set.sub, *design);
  if (std::max(spent, ahead) < kBandStepsOfWaiting * cost) {
    band_due_ = 4 * spent;
    return 0;
  }
  band_.step(set.sub);
  sweeper_.balance(set.sub);
  has_used_band_ = true;
  sweeper_.restart();
  band_due_ = spent + cost + std::max(kSweepsPerBandStep * sweep.cost, cost / 4);
  return cost;
}

// Whether a Gram matrix would by the end have saved more than it costs.
bool Minimiser::earns_gram(const WorkingSet& set, const Sweep& sweep, double sweeps_left) {
  if (set.has_gram()) return false;
  const Index size = set.sub.size();
  const double saving = std::max(
      0.0, sweep.cost - Sweeper::fixed_cost(size, size, set.sub.penalty.total.has_value()) -
               (sweep.free + sweep.changes) * Gram::column_cost(size));
  regret_ += saving;
  return saving > 0 && regret_ + sweeps_left * saving > set.gram_cost();
}

}  // namespace boxenet
