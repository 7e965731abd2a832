#include "solvers/band_newton.hpp"

#include "solvers/cholesky.hpp"

namespace boxenet {
namespace {

// On five hard deconvolutions, 2 took up to twice as many steps, and 10 no fewer.
constexpr int kMostSolves = 4;

// A spring this many times stiffer than its column holds a coefficient at its stop, to rounding.
constexpr double kHold = 1e40;

}  // namespace

double BandNewton::cost(const Subproblem& sub, const SparseDesign& design) {
  Indices free, columns;
  for (Index i = 0; i < sub.size(); ++i) {
    if (!sub.is_free(i)) continue;
    free.push_back(i);
    columns.push_back(sub.index[i]);
  }
  slots_ = band_.arrange(design, columns);
  for (Index& slot : slots_) slot = free[slot];
  return cost(band_);
}

double BandNewton::cost(const Band& band) {
  return band.fill_cost() + kMostSolves * band.solve_cost();
}

double BandNewton::least_cost(Index free) { return kMostSolves * Band::kRowCost * free; }

void BandNewton::step(Subproblem& sub) {
  band_.fill();
  slopes_.clear();
  stiffness_.clear();
  for (Index i : slots_) {
    slopes_.push_back(sub.correlation(i) - sub.multiplier -
                      sub.term(i).half_slope(sub.x[i], sub.x[i]));
    stiffness_.push_back(sub.l2[i] + damping_ * sub.square[i]);
  }
  for (int solves = 0; solves < kMostSolves; ++solves) {
    band_.factor(stiffness_);
    band_.solve(p_ = slopes_);
    if (sub.penalty.total) keep_total();
    if (!stop_at_bounds(sub)) break;
  }
  ray_.clear(sub);
  for (Index k = 0; k < length(slots_); ++k) ray_.p[slots_[k]] = p_[k];
  ray_.project(sub);
  const double taken = ray_.descend(sub, 1);
  damping_ = clip(damping_ * (taken > 0.9 ? 0.1 : taken > 0.5 ? 1 : 10), kLeastDamping, 1);
}

// Moves the total's multiplier until the step sums to 0.
void BandNewton::keep_total() {
  Reals response(p_.size(), 1.0);
  band_.solve(response);

  add_line(response.data(), -entries(p_).sum() / entries(response).sum(), length(p_), p_.data());
}

// Says whether any coefficient has newly stopped.
bool BandNewton::stop_at_bounds(const Subproblem& sub) {
  bool stopped = false;
  for (Index k = 0; k < length(slots_); ++k) {
    const Index i = slots_[k];
    const Interval piece = sub.term(i).piece(sub.x[i]);
    const double allowed = clip(p_[k], piece.low - sub.x[i], piece.high - sub.x[i]);
    if (allowed == p_[k]) continue;
    const double spring = kHold / sub.inverse[i];
    stopped |= stiffness_[k] != spring;
    stiffness_[k] = spring;
    slopes_[k] = spring * allowed;
    p_[k] = allowed;
  }
  return stopped;
}

}  // namespace boxenet
