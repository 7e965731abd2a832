#include "solvers/dual_newton.hpp"

#include "core/threads.hpp"
#include "solvers/total.hpp"

namespace boxenet {
namespace {

// The least curvature of a coefficient, relative to |a_j|². It bounds the Hessian's condition.
constexpr double kLeastCurvature = 1e-7;

// An iterative solve leaves as much of the gradient's square as the share of free coefficients that
// has just changed, up to the first number. It need not go below the second share of the tolerance.
constexpr double kLoosest = 0.03, kAim = 0.3;

}  // namespace

double DualNewton::step_cost(const Subproblem& sub, const Design& design, Index free) {
  return hessian_.cost(sub, design, free) + 3 * design.pass_cost();
}

void DualNewton::solve(const Matrix& matrix, State& state, const Penalty& penalty,
                       const Options& options) {
  const Design& design = *matrix.design;
  const Index m = design.m, n = design.n;
  for (Reals* values : {&pull_, &turn_, &inverse_, &z_, &scratch_, &trial_}) values->resize(n);
  hessian_.open(design, penalty.total.has_value(), tries_++, options.max_iter - state.n_iter);
  Best best(state);
  multiplier_ = state.multiplier;
  q_ = state.residual;
  correlation_ = state.correlation;
  tie(matrix, penalty, state.x);
  for (int step = 0; step < kMostSteps; ++step) {
    multiplier_ = proximal_point(penalty, n, pull_.data(), inverse_.data(), multiplier_, z_.data());
    state.move_to(z_.data(), penalty);
    best.watch(state);
    if (++state.n_iter, state.finished(options)) break;

    direction_ = state.residual;
    add_line(q_.data(), -1, m, direction_.data());
    const Reals gradient = direction_;
    if (!find_direction(state, penalty, options)) break;
    const Move pass{nullptr, direction_.data(), turn_.data()};
    design.advance(&pass, 1);
    const double t = line_search(penalty, dot(gradient.data(), direction_.data(), m));
    add_line(direction_.data(), t, m, q_.data());
    add_line(turn_.data(), t, n, correlation_.data());
    add_line(turn_.data(), t, n, pull_.data());
    if (t > 0.999) {
      multiplier_ =
          proximal_point(penalty, n, pull_.data(), inverse_.data(), multiplier_, z_.data());
      tie(matrix, penalty, z_.data());
    }
    check_interrupt();
  }
  best.restore(state, penalty, options);
}

void DualNewton::tie(const Matrix& matrix, const Penalty& penalty, const double* x) {
  for (Index j = 0; j < length(pull_); ++j) {
    const double l2 = penalty[j].l2, curvature = std::max(l2, kLeastCurvature * matrix.squares[j]);
    inverse_[j] = 1 / curvature;
    pull_[j] = correlation_[j] + (curvature - l2) * x[j];
  }
}

// Turns the gradient in direction_ into a Newton step.
bool DualNewton::find_direction(State& state, const Penalty& penalty, const Options& options) {
  Index free = 0;
  for (Index j = 0; j < length(z_); ++j) {
    scratch_[j] = penalty[j].is_free(z_[j]) ? inverse_[j] : 0;
    free += scratch_[j] > 0;
  }
  const double changed = hessian_.weigh(scratch_) / (free + 1.0);
  const double needed = kAim * options.tol / state.certificate.gap;
  const DualHessian::Aim aim{std::min(std::max(needed, changed), kLoosest),
                             options.max_iter - state.n_iter - 1};
  return hessian_.solve(direction_, aim, state.n_iter);
}

// The dual's slope along the direction falls piecewise linearly from `gain`. Finds about its zero.
double DualNewton::line_search(const Penalty& penalty, double gain) {
  const Index n = length(z_);
  const double square = dot(direction_.data(), direction_.data(), length(direction_));
  const auto slope_at = [&](double t) {
    scratch_ = pull_;
    add_line(turn_.data(), t, n, scratch_.data());
    proximal_point(penalty, n, scratch_.data(), inverse_.data(), multiplier_, trial_.data());
    add_line(z_.data(), -1, n, trial_.data());
    return gain - t * square - dot(turn_.data(), trial_.data(), n);
  };
  double low = 0, high = 1, low_slope = gain, high_slope = slope_at(1);
  if (high_slope >= -0.01 * gain) return 1;
  for (int round = 0; round < 40; ++round) {
    const double share = clip(low_slope / (low_slope - high_slope), 0.1, 0.9);
    const double t = low + share * (high - low), slope = slope_at(t);
    if (std::abs(slope) <= 0.05 * gain) return t;
    (slope > 0 ? low : high) = t;
    (slope > 0 ? low_slope : high_slope) = slope;
  }
  return low;
}

}  // namespace boxenet
