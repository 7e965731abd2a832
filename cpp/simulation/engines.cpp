#include "simulation/engines.hpp"

#include <numeric>

#include "core/threads.hpp"
#include "design/dense.hpp"
#include "solvers/solve.hpp"

namespace boxenet {
namespace {

// A tolerance below what rounding lets message passing reach is worth a dense solve only up to
// this many entries. Past it the trial reports the gap that it reached.
constexpr double kCheapToComplete = 1 << 24;

// What the dense solver may add to the matrix: a Gram matrix and its factor on the smaller side.
double solver_bytes(const Setting& setting) {
  const double side = static_cast<double>(std::min(setting.m, setting.n));
  return 16 * side * side;
}

template <class Scalar>
Report solve_dense(const Scalar* A, Order order, const double* y, const Setting& setting,
                   double* x) {
  const DenseDesign<Scalar> design(A, setting.m, setting.n, order);
  const Outcome out = solve(design, y, setting.penalty(), Options{setting.tol}, x);
  return {out.gap, out.objective / std::inner_product(y, y + setting.m, y, 0.0), 0, true};
}

}  // namespace

Report solve_given(const Setting& setting, const double* A, const double* y, double* x) {
  std::fill_n(x, setting.n, setting.term.rest());
  return solve_dense(A, Order::kRows, y, setting, x);
}

Report ImplicitEngine::run(const Setting& setting, const Stream& stream, const double* x0,
                           double* x) {
  using Status = MessagePassing::Status;
  matrix_.reset(setting.m, setting.entry_deviation(), stream);
  const Status status = solver_.run(matrix_, setting, x0, x);
  const double entries = static_cast<double>(setting.m) * static_cast<double>(setting.n);
  if (status == Status::kCertified ||
      (status == Status::kAtRounding && entries > kCheapToComplete)) {
    return solver_.report();
  }

  // Dropping or redrawing a slow trial would bias the mean, so finish it on the same matrix.
  guard_(8 * entries + std::max(matrix_.bytes(), solver_bytes(setting)), matrix_.bytes());
  const Buffer<double> A(setting.m * setting.n);
  Vector y(setting.m);
  write_problem(A.data(), y.data());
  Report report = solve_dense(A.data(), Order::kRows, y.data(), setting, x);
  report.products = solver_.report().products;
  return report;
}

void ImplicitEngine::write_problem(double* A, double* y) const {
  matrix_.complete(matrix_.columns() - 1, A);
  std::fill_n(y, matrix_.rows(), 0.0);
  y[0] = solver_.y_norm();
}

void DenseEngine::draw(const Setting& setting, Stream stream, const double* x0) {
  const Index m = setting.m, n = setting.n;
  if (m * n > capacity_) {
    A_ = Buffer<float>(), capacity_ = 0;
    guard_(4.0 * m * n + solver_bytes(setting), 0);
    A_ = Buffer<float>(m * n), capacity_ = m * n;
  }

  // A Gaussian Ω only adds noise, so there one matrix stands for both.
  const bool gaussian = ensemble_ == Ensemble::kGaussian;
  const double gamma = setting.gamma(), eps = std::sqrt(setting.eps2);
  const double noise = gaussian ? setting.equivalent_noise(x0) : std::sqrt(setting.noise_var);
  const auto deviation = static_cast<float>(setting.entry_deviation());
  std::vector<float> spare(m);
  stream.fill(Ensemble::kGaussian, 1, spare.data(), m);
  y_.resize(m);
  for (Index i = 0; i < m; ++i) y_[i] = noise * spare[i];

  for (Index j = 0; j < n; ++j) {
    if (j % 256 == 0) check_interrupt();
    float* column = A_.data() + j * m;
    stream.fill(ensemble_, deviation, column, m);
    if (const double weight = gaussian ? gamma * x0[j] : x0[j]; weight != 0) {
      for (Index i = 0; i < m; ++i) y_[i] += weight * column[i];
    }
    if (gaussian || eps == 0) continue;
    stream.fill(ensemble_, static_cast<float>(eps * deviation), spare.data(), m);
    for (Index i = 0; i < m; ++i) column[i] = static_cast<float>(gamma) * column[i] + spare[i];
  }
}

Report DenseEngine::run(const Setting& setting, double* x) const {
  std::fill_n(x, setting.n, setting.term.rest());
  return solve_dense(A_.data(), Order::kColumns, y_.data(), setting, x);
}

}  // namespace boxenet
