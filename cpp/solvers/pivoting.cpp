#include "solvers/pivoting.hpp"

#include <stdexcept>
#include <utility>

#include "core/threads.hpp"

namespace boxenet {
namespace {

// With damping, a step on dependent columns runs along their null space until a coefficient stops
// it, and no case needs to be told apart. It grows if rounding still makes the matrix indefinite.
constexpr double kDampingGrowth = 30;

// Under a total, every column is damped as if it had this share of the largest |a_j|². Of 4000
// problems whose norms spanned 1e6, none then failed, against 2 at 1e-6 and 10 at 1.
constexpr double kLeastShare = 1e-9;

// A direction that is this many times smaller than its two parts is found again from the shifted
// slopes. On dependent columns it could point the wrong way, and pivoting would cycle.
constexpr double kMostCancellation = 1e8;

// A Gram matrix from 16-bit columns steers well enough above this relative pivot.
constexpr double kLeastShortPivot = 1e-4;

// Newton steps in a row that only undo the damping and rounding.
constexpr int kMostRefinements = 4;

}  // namespace

void Pivoter::clear() {
  members_.clear();
  factor_.clear();
  damping_ = kLeastDamping;
}

void Pivoter::forget(Index slot, Index last) {
  for (Index position = length(members_) - 1; position >= 0; --position) {
    if (members_[position].slot == slot) {
      factor_.remove(position);
      members_.erase(members_.begin() + position);
    } else if (members_[position].slot == last) {
      members_[position].slot = slot;
    }
  }
}

double Pivoter::cost(const Subproblem& sub, Index free, Index changes) const {
  Index kept = 0;
  for (const Member& member : members_) {
    kept += sub.is_free(member.slot) && member.l2 == sub.l2[member.slot];
  }
  const double solve = Cholesky::solve_cost(free);
  const double step = solve + free * Gram::column_cost(sub.size()) / 2 + 2.0 * sub.size();
  const double updates = (length(members_) - kept + 0.5 * (free - kept)) * solve;
  return std::min(Cholesky::factor_cost(free), updates) + changes * solve +
         (2 + std::sqrt(changes)) * step;
}

Index Pivoter::minimise(Subproblem& sub, const Gram& gram, Index most_steps) {
  gram_ = &gram;
  needs_doubles_ = false;
  pending_.assign(sub.size(), 0);
  synchronise(sub);
  read_slopes(sub);
  const double noise = 0.25 * correlation_noise(sub.residual_squared, sub.target_squared);
  most_steps = std::min(most_steps, 100 + 20 * sub.size());

  Index steps = 0, batch = 1, entered = 0, refinements = 0;
  while (steps < most_steps && !needs_doubles_) {
    const Index newcomer = entered ? members_.back().slot : 0, before = length(members_);
    const double origin = sub.x[newcomer];
    do {
      if (++steps % 16 == 0) check_interrupt();
      newton_direction(sub);
    } while (!descend(sub) && steps < most_steps);
    apply_pending(sub);
    // One who enters alone must move. If not, rounding let it in, and would do so for ever.
    if (entered == 1 && before > 2 && sub.x[newcomer] == origin) closed_[newcomer] = 1;
    if (entered)
      batch = 2 * (before - length(members_)) < entered ? 2 * entered : (entered + 1) / 2;

    // The image's rounding grows with the step. At an exact fit, chasing it would feed on itself.
    entered = admit(sub, batch, std::max(noise, kEpsilon * sub.reach()));
    read_slopes(sub);
    refinements = entered ? 0 : refinements + 1;
    if (!entered && (refinements > kMostRefinements || is_settled(sub, noise))) break;
  }
  return steps;
}

double Pivoter::damping(const Subproblem& sub, Index slot) const {
  return damping_ * (std::max(sub.square[slot], kLeastShare * sub.shared_square) + sub.l2[slot]);
}

double Pivoter::diagonal(const Subproblem& sub, Index slot) const {
  return gram_->column(slot)[slot] + sub.l2[slot] + damping(sub, slot);
}

void Pivoter::watch_pivot(const Subproblem& sub, Index position) {
  needs_doubles_ |=
      gram_->precision() == Precision::kShort &&
      factor_.pivot(position) * sub.inverse[members_[position].slot] < kLeastShortPivot;
}

// Makes the members the free coefficients, by updates or afresh, whichever is cheaper.
void Pivoter::synchronise(const Subproblem& sub) {
  closed_.assign(sub.size(), 0);
  const Index free = sub.count_free();
  Index kept = 0;
  const auto stays = [&](const Member& m) { return sub.is_free(m.slot) && m.l2 == sub.l2[m.slot]; };
  for (const Member& member : members_) kept += stays(member);
  const double updates = length(members_) - kept + 0.5 * (free - kept);
  if (updates * Cholesky::solve_cost(free) > Cholesky::factor_cost(free)) return refactor(sub);

  for (Index position = length(members_) - 1; position >= 0; --position) {
    if (!stays(members_[position])) remove(position);
  }
  for (Member& member : members_) {
    member.side = sub.x[member.slot];
    closed_[member.slot] = 1;
  }
  for (Index i = 0; i < sub.size(); ++i) {
    if (!closed_[i] && sub.is_free(i)) append(sub, i, sub.x[i]);
  }
}

void Pivoter::refactor(const Subproblem& sub) {
  members_.clear();
  for (Index i = 0; i < sub.size(); ++i) {
    closed_[i] = sub.is_free(i);
    if (closed_[i]) members_.push_back({i, sub.x[i], sub.l2[i]});
  }
  factor_members(sub);
}

void Pivoter::factor_members(const Subproblem& sub) {
  const Index size = length(members_);
  const auto fill = [&](Index j, double* column) {
    const double* products = gram_->column(members_[j].slot);
    column[j] = diagonal(sub, members_[j].slot);
    for (Index i = j + 1; i < size; ++i) column[i] = products[members_[i].slot];
  };
  while (!factor_.reset(size, fill)) {
    damping_ *= kDampingGrowth;
    if (!(damping_ < 1e3)) throw std::overflow_error("the objective overflows");
  }
  for (Index k = 0; k < size; ++k) watch_pivot(sub, k);
}

void Pivoter::append(const Subproblem& sub, Index slot, double side) {
  const Index size = length(members_);
  scratch_.resize(size);
  for (Index k = 0; k < size; ++k) scratch_[k] = gram_->column(slot)[members_[k].slot];
  members_.push_back({slot, side, sub.l2[slot]});
  closed_[slot] = 1;
  if (factor_.append(scratch_.data(), diagonal(sub, slot), 0.5 * damping(sub, slot))) {
    return watch_pivot(sub, size);
  }
  damping_ *= kDampingGrowth;
  factor_members(sub);
}

void Pivoter::remove(Index position) {
  closed_[members_[position].slot] = 0;
  factor_.remove(position);
  members_.erase(members_.begin() + position);
}

void Pivoter::apply_pending(Subproblem& sub) {
  add_combination(
      length(picked_), [&](Index k) { return gram_->column(picked_[k]); },
      [&](Index k) { return std::exchange(pending_[picked_[k]], 0.0); }, sub.size(),
      sub.image.data());
}

// Half the objective's downhill slope in each member. Needs the image to be up to date.
void Pivoter::read_slopes(const Subproblem& sub) {
  slopes_.clear();
  picked_.clear();
  for (const Member& member : members_) {
    const Index i = member.slot;
    slopes_.push_back(sub.base[i] - sub.image[i] - sub.multiplier -
                      sub.term(i).half_slope(sub.x[i], member.side));
    picked_.push_back(i);
  }
}

bool Pivoter::is_settled(const Subproblem& sub, double noise) const {
  for (Index k = 0; k < length(members_); ++k) {
    if (std::abs(slopes_[k]) > noise * sub.norm[members_[k].slot]) return false;
  }
  return true;
}

// scratch_ is the direction's response to a unit slope. Returns how much of the direction it took
// off.
double Pivoter::shift_multiplier(Subproblem& sub) {
  const double shift = entries(direction_).sum() / entries(scratch_).sum();
  sub.multiplier += shift;
  for (double& slope : slopes_) slope -= shift;
  add_line(scratch_.data(), -shift, length(direction_), direction_.data());
  return std::abs(shift) * entries(scratch_).abs().sum();
}

void Pivoter::newton_direction(Subproblem& sub) {
  const Index size = length(members_);
  direction_ = slopes_;
  factor_.solve(direction_.data());
  if (!sub.penalty.total || size == 0) return;

  // Shift the multiplier until the step sums to 0, then spread what rounding left.
  scratch_.assign(size, 1);
  factor_.solve(scratch_.data());
  if (shift_multiplier(sub) > kMostCancellation * entries(direction_).abs().sum()) {
    direction_ = slopes_;
    factor_.solve(direction_.data());
    shift_multiplier(sub);
  }
  for (Index k = 0; k < size; ++k) scratch_[k] = sub.inverse[members_[k].slot];
  add_line(scratch_.data(), -entries(direction_).sum() / entries(scratch_).sum(), size,
           direction_.data());
  if (size == 1) direction_[0] = 0;
}

// The first minimum along the direction, if each member stops at its own bound and the rest go on.
double Pivoter::step_length(const Subproblem& sub) {
  std::sort(stops_.begin(), stops_.end(), [&](Index a, Index b) { return reach_[a] < reach_[b]; });
  if (stops_.empty()) return 1;
  if (sub.penalty.total || stops_.size() == 1) return reach_[stops_[0]];
  // At length t the objective falls at the rate 2·(descent - t·curvature).
  const double gain = dot(direction_.data(), slopes_.data(), length(members_));
  double descent = gain, curvature = gain, t = 0;
  for (Index count = 0; count < length(stops_); ++count) {
    const Index k = stops_[count], slot = members_[k].slot;
    if (reach_[k] > t && count > 0 && descent <= reach_[k] * curvature) break;
    t = reach_[k];
    const double d = direction_[k], own = d * d * diagonal(sub, slot), slope = d * slopes_[k];
    double shared = 0, lagged = 0;
    for (Index earlier = 0; earlier < count; ++earlier) {
      const Index j = stops_[earlier];
      const double product = d * gram_->column(slot)[members_[j].slot] * direction_[j];
      shared += product;
      lagged += product * (t + reach_[j]);
    }
    descent += t * own + lagged - (1 + t) * slope;
    curvature += own + 2 * shared - 2 * slope;
  }
  return t;
}

// Moves along the direction and drops the members that stop. Says whether none did.
bool Pivoter::descend(Subproblem& sub) {
  const Index size = length(members_);
  const auto end_of = [&](Index k) {
    const Interval piece = sub.term(members_[k].slot).piece(members_[k].side);
    return direction_[k] > 0 ? piece.high : piece.low;
  };
  reach_.resize(size);
  stops_.clear();
  for (Index k = 0; k < size; ++k) {
    const double room = end_of(k) - sub.x[members_[k].slot];
    const bool stops = std::abs(direction_[k]) > std::abs(room);
    reach_[k] = stops ? room / direction_[k] : kInfinity;
    if (stops) stops_.push_back(k);
  }
  const double t = step_length(sub), first_stop = stops_.empty() ? kInfinity : reach_[stops_[0]];

  for (Index k = 0; k < size; ++k) {
    const Index i = members_[k].slot;
    const Interval piece = sub.term(i).piece(members_[k].side);
    const double change = reach_[k] <= t ? end_of(k) - sub.x[i] : t * direction_[k];
    sub.x[i] = reach_[k] <= t ? end_of(k) : clip(sub.x[i] + change, piece.low, piece.high);
    sub.step[i] += change;
    pending_[i] += change;
    slopes_[k] *= 1 - t;
  }
  if (first_stop > 1) return true;

  if (t > first_stop) apply_pending(sub);
  if (t > first_stop &&
      std::count_if(reach_.begin(), reach_.end(), [&](double r) { return r <= t; }) *
              Cholesky::solve_cost(size) >
          Cholesky::factor_cost(size)) {
    refactor(sub);
  } else {
    for (Index k = size - 1; k >= 0; --k) {
      if (reach_[k] > t) continue;
      remove(k);
      slopes_.erase(slopes_.begin() + k);
      if (t == 0 && sub.penalty.total) break;  // the others may turn round once this one has left
    }
  }
  if (t > first_stop) read_slopes(sub);
  return false;
}

// Lets in up to `most` of the coefficients whose move would gain most.
Index Pivoter::admit(Subproblem& sub, Index most, double noise) {
  const Index size = sub.size();
  if (sub.penalty.total && members_.empty()) sub.refresh();
  const double nu = sub.multiplier, nu_noise = 4 * kEpsilon * std::abs(nu);
  const auto violation = [&](Index i) {
    return sub.term(i).violation(sub.x[i], sub.base[i] - sub.image[i] - nu);
  };
  scores_.resize(size);
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    const double excess = soft_threshold(violation(i), noise * sub.norm[i] + nu_noise);
    scores_[i] = (1 - closed_[i]) * excess * excess * sub.inverse[i];
  }
  Index entered = 0;
  for (; entered < most && !needs_doubles_; ++entered) {
    const double best = entries(scores_).maxCoeff();
    if (!(best > 0)) break;
    const Index i = std::find(scores_.begin(), scores_.end(), best) - scores_.begin();
    append(sub, i, sub.x[i] != 0 ? sub.x[i] : violation(i));
    scores_[i] = 0;
  }
  return entered;
}

}  // namespace boxenet
