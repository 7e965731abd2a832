#include "solvers/problem.hpp"

#include <stdexcept>
#include <utility>

#include "solvers/total.hpp"

namespace boxenet {
namespace {

// Within these limits no product of two squared norms leaves the range of a double.
constexpr double kLeastSquare = 1e-140, kMostSquare = 1e140;

// A residual that has been this many times larger carries rounding errors that could matter.
constexpr double kMostShrinkage = 64;

// Rounding errors that a Gram matrix is allowed for. Those of columns with few distinct values all
// have one sign, so the step since the last pass is allowed more for each row.
constexpr double kRoundings = 100, kRoundingsPerRow = 1.0 / 16;

// On collinear columns, or on this few rows, sweeps make most coefficients free, and under a total
// pivoting can undo that only one at a time. It took up to ten times as long as pivoting from the
// start.
constexpr Index kFewRowsForTotal = 150;
constexpr double kCollinearityForTotal = 2;

void check_range(const char* name, double square, bool is_zero) {
  if (is_zero || (square >= kLeastSquare && square <= kMostSquare)) return;
  throw std::range_error(name);
}

}  // namespace

void Matrix::survey(const Design& source, const double* y, const Penalty& penalty,
                    double shadow_share, double* correlation) {
  design = &source;
  const Index n = source.n;
  norms.resize(n);
  squares.resize(n);
  scales.resize(n);
  const Survey found{y, correlation, squares.data()};
  windows_.reset();
  const auto* sparse = dynamic_cast<const SparseDesign*>(design);
  may_suit_windows = sparse && Windows::may_suit(*sparse);
  shadow.reset();  // before the next one is allocated
  shadow = source.shade(found, shadow_share);
  if (!shadow) source.survey(found);
  double largest = 0;
  bool is_zero = true;
  for (Index j = 0; j < n; ++j) {
    if (!(squares[j] <= kMostSquare)) throw std::range_error("A");
    largest = std::max(largest, squares[j]);
    is_zero &= squares[j] == 0 && correlation[j] == 0;
  }
  check_range("A", largest, is_zero);
  // Steps treat a column that all but underflows as 0. The certificate still reads it in full.
  const double typical = largest > 0 ? largest : 1;
  shared_square = penalty.total ? typical : 0;
  const double least = 1e-12 * shared_square;
  for (Index j = 0; j < n; ++j) {
    const bool seen = squares[j] >= kLeastSquare;
    norms[j] = seen ? std::sqrt(squares[j]) : 0;
    squares[j] = seen ? std::max(squares[j], least) : typical;
  }
  for (Index j = 0; j < n; ++j) scales[j] = 1 / std::sqrt(squares[j]);
  rounding_norms = norms;
  for (Index j = 0; penalty.total && j < n; ++j) rounding_norms[j] = std::sqrt(squares[j]);
}

// What independent columns each explain of r adds up to about 1 + n/m times |r|². An r of 0 shows
// nothing, and counts as collinear.
bool Matrix::shows_collinearity(const Reals& correlation, double squared, double times) const {
  return design->is_dense() && (entries(correlation) * entries(scales)).square().sum() >=
                                   times * (1 + 1.0 * design->n / design->m) * squared;
}

const Windows& Matrix::windows() const {
  const std::lock_guard lock(making_);
  if (!windows_)
    windows_.emplace(dynamic_cast<const SparseDesign&>(*design), norms.data(), scales.data());
  return *windows_;
}

void State::open(const Matrix& matrix, const double* y, double* point) {
  const Design& design = *matrix.design;
  matrix_ = &matrix;
  y_ = y;
  x = point;
  residual.assign(y, y + design.m);
  correlation.resize(design.n);
  step.resize(design.n);
  target_squared = dot(y, y, design.m);
  check_range("y", target_squared, std::all_of(y, y + design.m, [](double v) { return v == 0; }));
  n_iter = 0;
  stalled = false;
  peak_ = multiplier = 0;
}

bool State::enter(const Penalty& penalty) {
  const Index n = length(step);
  const double *norms = matrix_->norms.data(), *scales = matrix_->scales.data();
  pivots_first = penalty.total &&
                 (matrix_->design->m <= kFewRowsForTotal ||
                  matrix_->shows_collinearity(correlation, target_squared, kCollinearityForTotal));
  double forced = 0;
  for_blocks(n, [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < count; ++i) sum += std::pow(norms[first + i] * terms[i].rest(), 2);
    forced += sum;
  });
  if (penalty.total)
    forced = std::max(forced, std::pow(*penalty.total, 2) / dot(scales, scales, n));
  target_squared = std::max(target_squared, forced);

  for_blocks(n, [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    for (Index i = 0, j = first; i < count; ++i, ++j) {
      x[j] = clip(norms[j] * target_squared > 0 ? x[j] : 0, terms[i].lower, terms[i].upper);
    }
  });
  std::copy_n(x, n, step.begin());
  return penalty.total || std::any_of(x, x + n, [](double v) { return v != 0; });
}

Move State::move(const Penalty& penalty) {
  if (penalty.total)
    meet_total(penalty, length(step), correlation.data(), matrix_->norms.data(), x, step.data());
  return {step.data(), residual.data(), correlation.data()};
}

void State::move_to(const double* point, const Penalty& penalty) {
  for (Index j = 0; j < length(step); ++j) step[j] += point[j] - std::exchange(x[j], point[j]);
  advance(penalty);
}

void State::start(Matrix& matrix, const Design& design, const double* y, double* point,
                  const Penalty& penalty, double shadow_share) {
  matrix.design = &design;
  open(matrix, y, point);
  matrix.survey(design, y, penalty, shadow_share, correlation.data());
  if (enter(penalty)) return advance(penalty);
  settle(penalty);
}

// |y| + Σ|a_j||x_j|, which rounding errors in the residual scale with.
double State::size() const {
  return std::sqrt(target_squared) +
         (entries(matrix_->norms) * entries(x, length(step)).abs()).sum();
}

bool State::settle(const Penalty& penalty) {
  const Design& design = *matrix_->design;
  const double now = size();
  const bool is_fresh = peak_ > kMostShrinkage * now;
  if (is_fresh) {
    residual.assign(y_, y_ + design.m);
    const Move afresh{x, residual.data(), correlation.data()};
    design.advance(&afresh, 1);
    peak_ = 0;
  }
  peak_ = std::max(peak_, now);
  std::fill(step.begin(), step.end(), 0.0);
  source = Source::kPass;
  doubt = {};
  estimated_size = 0;
  residual_squared = dot(residual.data(), residual.data(), design.m);
  passed_norm_ = std::sqrt(residual_squared);
  recertify(penalty);
  return is_fresh;
}

void State::correlate() {
  const Move pass{nullptr, residual.data(), correlation.data()};
  matrix_->design->advance(&pass, 1);
}

void State::correlate(const Indices& wanted) {
  const Move pass{nullptr, residual.data(), correlation.data(), &wanted};
  matrix_->design->advance(&pass, 1);
}

void State::mark_doubtful(const Penalty& penalty, double error, const Indices& members,
                          Reals& marks) const {
  marks.resize(correlation.size());
  const double least_norm = std::sqrt(kLeastSquare);  // below which a norm is held as 0
  for_blocks(length(marks), [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    const double *at = x + first, *c = &correlation[first], *norms = &matrix_->norms[first];
    double* mark = &marks[first];
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const Interval held = terms[i].balance(at[i]);
      const double doubt = error * std::max(norms[i], least_norm);
      mark[i] = (c[i] - doubt > held.low) & (c[i] + doubt < held.high) ? 0 : 1;
    }
  });
  for (Index j : members) marks[j] = 0;
}

void State::settle_screened(const Penalty& penalty, const Indices& members) {
  if (settle(penalty)) return;
  source = Source::kScreen;
  // The proof is for the residual itself. A fraction of it may let an outsider leave its bound.
  const Index n = length(step);
  needs_pass = certificate.scale < 1 && n - std::count(x, x + n, 0.0) > count_nonzero(members);
}

Index State::count_nonzero(const Indices& among) const {
  return std::count_if(among.begin(), among.end(), [&](Index j) { return x[j] != 0; });
}

bool State::may_infer(double squared, double tol) const {
  if ((source != Source::kPass && source != Source::kInferred) || doubt.correlation != 0)
    return false;
  const double moved = passed_norm_ + (entries(matrix_->norms) * entries(step).abs()).sum();
  const double roundings = kRoundings * std::pow(std::max(peak_, size()), 2) +
                           kRoundingsPerRow * matrix_->design->m * moved * moved;
  return kEpsilon * roundings < tol * squared;
}

void State::infer(double squared, const Penalty& penalty, const Doubt& errors) {
  peak_ = std::max(peak_, size());
  residual_squared = squared;
  doubt = errors;
  source = Source::kInferred;
  recertify(penalty);
}

void State::estimate(const Reals& image, double saved) {
  const Design& design = *matrix_->design;
  peak_ = std::max(peak_, size());
  if (!is_estimate()) estimated_residual = residual;
  double* q = estimated_residual.data();
  add_line(image.data(), -1, design.m, q);
  matrix_->shadow->correlate(q, correlation.data(), design.threads);

  const double before = std::exchange(residual_squared, dot(q, q, design.m));
  const double gain = std::max(0.0, before - residual_squared + saved);
  estimated_size = std::max({estimated_size, before, residual_squared});
  certificate = {certificate.objective - gain, kInfinity, kInfinity};
  source = Source::kEstimate;
  needs_pass = false;
}

void State::recertify(const Penalty& penalty) {
  const Field column_norms(matrix_->rounding_norms.data());
  multiplier = best_multiplier(iterate(), penalty, column_norms);
  Iterate at = iterate();
  at.doubt.residual += kEpsilon * std::max(0.0, peak_ - std::sqrt(target_squared));
  certificate = certify(at, penalty, column_norms);
  needs_pass = false;
}

void State::advance(const Penalty& penalty) {
  const Move pass = move(penalty);
  matrix_->design->advance(&pass, 1);
  settle(penalty);
}

}  // namespace boxenet
