#include "solvers/dual_hessian.hpp"

#include <utility>

#include "core/threads.hpp"

namespace boxenet {
namespace {

// Conjugate gradients took this many steps, times a measure of conditioning that is defined below.
constexpr double kStepsPerCondition = 1.5;

// That forecast stands until the number of free columns has changed by this share.
constexpr double kForecastRange = 0.1;

// Where a factor can take over, they leave it all but this share of the iterations.
constexpr double kIterationShare = 0.2;

// They give up once all solves together have taken this many times the usual steps of one.
constexpr double kPatience = 40;

// Dense columns allow no forecast, but on rows of an orthogonal transform two steps do a factor's
// work. So steps are tried where a factor costs the first number of them, and go on while their
// pace would cut |g|² by the second in that time.
constexpr double kLeastDenseSteps = 6, kLeastDenseFall = 1e-12;

double factor_cost(const Design& design, Index free) {
  if (design.m > kLargestGram) return kInfinity;
  const double per_column = design.pass_cost() / design.n;
  const double entries = design.is_dense() ? 0.06 * design.m : 0.5 * per_column;
  return free * per_column * entries + Cholesky::factor_cost(design.m);
}

double product_cost(const Design& design, Index free) {
  return 2 * std::min(design.pass_cost(), design.gather_cost(free)) + 3.0 * design.m;
}

// Random columns of one length have Marchenko and Pastur's extreme eigenvalues. Unequal ones add a
// spread: the mean eigenvalue, over what it would be without the m/2 longest.
double foresee_steps(const Design& design, Reals squares, Index free, double l2) {
  const Index longest = std::min(design.m, length(squares)) / 2;
  std::nth_element(squares.begin(), squares.begin() + longest, squares.end(), std::greater());
  const double all = entries(squares).sum() / design.m,
               rest = entries(squares).tail(length(squares) - longest).sum() / design.m,
               root = std::sqrt(1.0 * design.m / free);
  const double condition =
      (l2 + rest * std::pow(1 + root, 2)) / (l2 + rest * std::pow(1 - root, 2));
  return kStepsPerCondition * std::sqrt(condition) * std::pow((l2 + all) / (l2 + rest), 2);
}

}  // namespace

double DualHessian::usual_steps(int failures) const {
  return std::max(std::ldexp(foreseen_steps_, failures), seen_steps_);
}

double DualHessian::cost(const Subproblem& sub, const Design& design, Index free) {
  if (design.is_dense()) return factor_cost(design, free);
  if (std::abs(free - foreseen_free_) > kForecastRange * free) {
    foreseen_steps_ = foresee_steps(design, sub.square, free, entries(sub.l2).mean());
    foreseen_free_ = free;
  }
  return std::min(factor_cost(design, free), usual_steps(0) * product_cost(design, free));
}

void DualHessian::open(const Design& design, bool has_total, int failures, Index most_steps) {
  design_ = &design;
  has_total_ = has_total;
  has_factor_ = false;
  weights_.assign(design.n, 0);
  solves_ = steps_ = 0;
  steps_per_factor_ = factor_cost(design, design.n) / product_cost(design, design.n);
  if (design.is_dense()) {
    budget_ = failures == 0 && steps_per_factor_ > kLeastDenseSteps ? steps_per_factor_ : 0;
  } else {
    const double usual = usual_steps(failures);
    budget_ = usual < steps_per_factor_ ? kPatience * usual : 0;
  }
  if (design.m <= kLargestGram) budget_ = std::min(budget_, kIterationShare * most_steps);
}

Index DualHessian::weigh(Reals& weights) {
  const Index changes = (entries(weights) != entries(weights_)).count();
  weights_.swap(weights);
  has_factor_ &= changes == 0;
  return changes;
}

bool DualHessian::solve(Reals& v, const Aim& aim, Index& steps) {
  if (budget_ > 0 && iterate(v, aim, steps)) return true;
  if (design_->m > kLargestGram) return false;
  has_factor_ = has_factor_ || factor();
  if (has_factor_) factor_.solve(v.data());
  return has_factor_;
}

bool DualHessian::factor() {
  const Index m = design_->m;
  scratch_.resize(design_->n);
  Eigen::ArrayXd::Map(scratch_.data(), design_->n) = entries(weights_).sqrt();
  design_->row_gram(scratch_.data(), products_);
  if (has_total_) {
    const double sum = entries(weights_).sum();
    Reals image(m);
    const Move pass{weights_.data(), image.data(), nullptr};
    design_->advance(&pass, 1);
    for (Index i = 0; sum > 0 && i < m; ++i)
      add_line(image.data(), -image[i] / sum, i + 1, products_.column(i));
  }
  return factor_.reset_shifted(products_, m, 1);
}

// Every iterate is a direction in which the dual rises, so it may stop at any of them. Scaling by
// the diagonal saved no steps.
bool DualHessian::iterate(Reals& v, const Aim& aim, Index& steps) {
  const Index m = design_->m;
  free_ = support(weights_.data(), design_->n);
  Reals rest = v, d(m), p(m), image(m);
  const auto line = [&](Reals& values) { return Eigen::ArrayXd::Map(values.data(), m); };
  const double enough = aim.share * line(rest).square().sum();
  double last = kInfinity;
  for (Index k = 0; k < aim.steps && budget_ > 0; ++k, ++steps, check_interrupt()) {
    const double square = line(rest).square().sum();
    if (!(square > enough)) break;
    if (design_->is_dense() && std::pow(square / last, steps_per_factor_) > kLeastDenseFall) {
      budget_ = 0;
      return false;
    }
    ++steps_;
    budget_ = k < steps_per_factor_ ? budget_ - 1 : 0;
    line(p) = line(rest) + square / std::exchange(last, square) * line(p);
    multiply(p, image);
    const double t = square / dot(p.data(), image.data(), m);
    add_line(p.data(), t, m, d.data());
    add_line(image.data(), -t, m, rest.data());
  }
  seen_steps_ = 1.0 * steps_ / ++solves_;
  if (!std::isfinite(line(d).sum())) return false;
  v.swap(d);
  return true;
}

void DualHessian::multiply(Reals& p, Reals& image) {
  scratch_.assign(design_->n, 0);
  auto t = Eigen::ArrayXd::Map(scratch_.data(), design_->n);
  const Move across{nullptr, p.data(), t.data(), &free_};
  design_->advance(&across, 1);
  const double mean =
      has_total_ && !free_.empty() ? (t * entries(weights_)).sum() / entries(weights_).sum() : 0;
  t = (mean - t) * entries(weights_);
  image = p;
  const Move back{t.data(), image.data(), nullptr};
  design_->advance(&back, 1);
}

}  // namespace boxenet
