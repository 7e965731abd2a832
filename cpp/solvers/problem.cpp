#include "solvers/problem.hpp"

#include <stdexcept>
#include <string>

#include "solvers/total.hpp"

namespace boxenet {
namespace {

// Within these limits no product of two squared norms leaves the range of a double.
constexpr double kLeastSquare = 1e-140, kMostSquare = 1e140;

// A residual that has been this many times larger carries rounding errors that could matter.
constexpr double kMostShrinkage = 64;

void check_range(const char* name, double square, bool is_zero) {
  if (is_zero || (square >= kLeastSquare && square <= kMostSquare)) return;
  throw std::range_error(name);
}

}  // namespace

void Matrix::survey(const Design& source, const double* y, double* correlation) {
  design = &source;
  const Index n = source.n;
  norms.resize(n);
  squares.resize(n);
  scales.resize(n);
  source.survey(y, correlation, squares.data());
  double largest = 0;
  for (Index j = 0; j < n; ++j) {
    check_range("A", squares[j], squares[j] == 0 && !(std::abs(correlation[j]) > 0));
    largest = std::max(largest, squares[j]);
  }
  for (Index j = 0; j < n; ++j) norms[j] = std::sqrt(squares[j]);
  std::replace(squares.begin(), squares.end(), 0.0, largest > 0 ? largest : 1);
  for (Index j = 0; j < n; ++j) scales[j] = 1 / std::sqrt(squares[j]);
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
  for (Index j = 0; j < n; ++j) {
    const Term g = penalty[j];
    x[j] = clip(matrix_->norms[j] > 0 ? x[j] : 0, g.lower, g.upper);
  }
  if (penalty.total) meet_total(penalty, n, correlation.data(), matrix_->squares.data(), x);
  std::copy_n(x, n, step.begin());
  return std::any_of(x, x + n, [](double v) { return v != 0; });
}

void State::start(Matrix& matrix, const Design& design, const double* y, double* point,
                  const Penalty& penalty) {
  matrix.design = &design;
  open(matrix, y, point);
  matrix.survey(design, y, correlation.data());
  enter(penalty) ? advance(penalty) : settle(penalty);
}

void State::settle(const Penalty& penalty) {
  const Design& design = *matrix_->design;
  const double* norms = matrix_->norms.data();
  double size = std::sqrt(target_squared);
#pragma omp simd reduction(+ : size)
  for (Index j = 0; j < design.n; ++j) size += norms[j] * std::abs(x[j]);
  if (peak_ > kMostShrinkage * size) {
    residual.assign(y_, y_ + design.m);
    const Move afresh{x, residual.data(), correlation.data()};
    design.advance(&afresh, 1);
    peak_ = 0;
  }
  peak_ = std::max(peak_, size);
  std::fill(step.begin(), step.end(), 0.0);

  residual_squared = dot(residual.data(), residual.data(), design.m);
  const Field column_norms(norms);
  multiplier = best_multiplier(iterate(), penalty, column_norms);
  certificate = certify(iterate(), penalty, column_norms);
}

void State::advance(const Penalty& penalty) {
  const Move pass = move();
  matrix_->design->advance(&pass, 1);
  settle(penalty);
}

}  // namespace boxenet
