#include "solvers/admm.hpp"

#include "core/threads.hpp"
#include "solvers/total.hpp"

namespace boxenet {
namespace {

constexpr double kRelaxation = 1.7;
constexpr double kFirstStep = 0.5, kLeastStep = 1e-9, kMostStep = 1e6;
// A new step needs a new factor, so it must differ by this much.
constexpr double kStepRatio = 4;
// Iterations between certificates, each of which costs a pass.
constexpr Index kCheckInterval = 5;

}  // namespace

SmallerGram::SmallerGram(const Matrix& matrix)
    : of_rows(matrix.design->m < matrix.design->n),
      size(std::min(matrix.design->m, matrix.design->n)) {
  if (of_rows) {
    matrix.design->row_gram(matrix.scales.data(), entries);
    return;
  }
  matrix.design->column_gram(Precision::kDouble, matrix.norms.data(), entries);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) entries(i, j) *= matrix.scales[i] * matrix.scales[j];
  }
}

Admm::Admm(const Matrix& matrix, const SmallerGram& gram)
    : matrix_(matrix), design_(*matrix.design), gram_(gram) {
  for (auto* values : {&x_, &z_, &u_, &pull_, &inverse_}) values->resize(design_.n);
  set_step(kFirstStep);
}

void Admm::set_step(double rho) {
  for (double& entry : u_) entry *= rho_ / rho;
  rho_ = rho;
  if (!factor_.reset_shifted(gram_.entries, gram_.size, rho)) set_step(100 * rho);
}

void Admm::solve(State& state, const Penalty& penalty, const Options& options) {
  if (state.finished(options)) return;
  start(state, penalty);
  Best best(state);
  const Index first_iter = state.n_iter;
  for (Index next_polish = 0; !state.finished(options);) {
    for (Index k = 0; k < kCheckInterval && state.n_iter < options.max_iter; ++k, ++state.n_iter) {
      update_x();
      update_z(penalty);
      check_interrupt();
    }
    state.move_to(z_.data(), penalty);
    const Index done = state.n_iter - first_iter;
    const bool settled = pattern_has_settled(penalty) || done >= 4 * next_polish + 100;
    // A certified z is polished too, for the digits of x that the gap does not see.
    best.watch(state);
    if (state.certificate.gap <= options.tol || (settled && done >= next_polish)) {
      polish(state, penalty, options);
      next_polish = done + std::max(2 * kCheckInterval, done / 2);
    }
    best.watch(state);
    if (!state.finished(options) && done >= kCheckInterval << (changes_of_step_ / 2)) adapt_step();
  }
  best.restore(state, penalty, options);
}

// Each x is found as a change from the starting point, whose residual is known.
void Admm::start(const State& state, const Penalty& penalty) {
  // A step that suited the end of the last solve could send this one far along the null space.
  if (rho_ < kFirstStep / kStepRatio / kStepRatio) set_step(kFirstStep);
  origin_.assign(state.x, state.x + design_.n);
  origin_residual_ = state.residual;
  origin_correlation_ = state.correlation;
  z_ = checked_z_ = origin_;
  multiplier_ = state.multiplier;
  changes_of_step_ = 0;
  for (Index j = 0; j < design_.n; ++j) {
    const Interval held = penalty[j].balance(z_[j]);
    const double dual = clip(state.correlation[j] - multiplier_, held.low, held.high) + multiplier_;
    u_[j] = dual / (rho_ * matrix_.squares[j]);
  }
}

void Admm::update_x() {
  const Index n = design_.n;
  const double *scales = matrix_.scales.data(), *squares = matrix_.squares.data();
  for (Index j = 0; j < n; ++j) x_[j] = z_[j] - u_[j] - origin_[j];
  if (gram_.of_rows) {
    scratch_ = origin_residual_;
    const Move forward{x_.data(), scratch_.data(), nullptr},
        back{nullptr, scratch_.data(), pull_.data()};
    design_.advance(&forward, 1);
    factor_.solve(scratch_.data());
    design_.advance(&back, 1);
    for (Index j = 0; j < n; ++j) x_[j] += origin_[j] + pull_[j] * scales[j] * scales[j];
  } else {
    for (Index j = 0; j < n; ++j)
      x_[j] = (origin_correlation_[j] + rho_ * squares[j] * x_[j]) * scales[j];
    factor_.solve(x_.data());
    for (Index j = 0; j < n; ++j) x_[j] = origin_[j] + x_[j] * scales[j];
  }
}

void Admm::update_z(const Penalty& penalty) {
  previous_z_ = z_;
  for (Index j = 0; j < design_.n; ++j) {
    const double curvature = rho_ * matrix_.squares[j];
    u_[j] += z_[j] + kRelaxation * (x_[j] - z_[j]);
    pull_[j] = curvature * u_[j];
    inverse_[j] = 1 / (curvature + penalty[j].l2);
  }
  multiplier_ =
      proximal_point(penalty, design_.n, pull_.data(), inverse_.data(), multiplier_, z_.data());
  for (Index j = 0; j < design_.n; ++j) u_[j] -= z_[j];
}

// Balances the two residuals, each relative to its own variable.
void Admm::adapt_step() {
  double primal = 0, dual = 0, z_size = 0, u_size = 0;
  for (Index j = 0; j < design_.n; ++j) {
    const double weight = matrix_.squares[j];
    primal += weight * (x_[j] - z_[j]) * (x_[j] - z_[j]);
    dual += weight * (z_[j] - previous_z_[j]) * (z_[j] - previous_z_[j]);
    z_size += weight * std::max(z_[j] * z_[j], x_[j] * x_[j]);
    u_size += weight * u_[j] * u_[j];
  }
  const double ratio = std::pow((primal / z_size) / (dual / u_size), 0.25);
  const double rho =
      clip(rho_ * clip(std::isnan(ratio) ? 0 : ratio, 0.02, 50), kLeastStep, kMostStep);
  if (rho < kStepRatio * rho_ && rho_ < kStepRatio * rho) return;
  changes_of_step_ = std::min<Index>(changes_of_step_ + 1, 80);
  set_step(rho);
}

bool Admm::pattern_has_settled(const Penalty& penalty) {
  Index free = 0, changes = 0;
  for (Index j = 0; j < design_.n; ++j) {
    const Term g = penalty[j];
    free += g.is_free(z_[j]);
    changes += g.is_free(z_[j]) != g.is_free(checked_z_[j]);
  }
  checked_z_ = z_;
  return 10 * changes <= free;
}

// The exact minimum over the coefficients that are free or nearly so. The iteration goes on from
// its own z if that is not the answer.
void Admm::polish(State& state, const Penalty& penalty, const Options& options) {
  selection_.rank(matrix_, state, state.correlation.data(), penalty, {});
  selection_.choose(gram_.size);
  const Index size = length(selection_.entering);
  if (size == 0 || size > std::min(kLargestGram, 3 * gram_.size + 100)) return;
  set_.open(matrix_, Copies::kExact);
  set_.add(selection_.entering);
  set_.form_gram();
  for (Stagnation stagnation; state.n_iter < options.max_iter;) {
    set_.sub.load(matrix_, state, penalty);
    set_.sub.use(set_.gram());
    state.n_iter += set_.pivoter.minimise(set_.sub, set_.gram(), options.max_iter - state.n_iter);
    set_.sub.store(state);
    state.advance(penalty);
    state.stalled = stagnation.watch(state.certificate) >= Stagnation::kHopeless;
    if (state.finished(options)) return;
    selection_.rank(matrix_, state, state.correlation.data(), penalty, set_.sub.index);
    if (10 * selection_.violators > size + 20) return;
    selection_.choose(gram_.size);
    set_.add(selection_.entering);
    if (!set_.has_gram()) return;
  }
}

}  // namespace boxenet
