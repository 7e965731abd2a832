#include "simulation/engines.hpp"

#include "core/threads.hpp"
#include "design/dense.hpp"
#include "solvers/solve.hpp"

namespace boxenet {
namespace {

// A tolerance below what rounding lets message passing reach is worth a dense solve only up to
// this many entries. Past it the trial reports the gap that it reached.
constexpr double kCheapToComplete = 1 << 24;

// What the dense solver typically adds to the matrix: a Gram matrix, its factor and packed columns.
double solver_bytes(const Setting& setting) {
  const double side = static_cast<double>(std::min(setting.m, setting.n));
  return 6 * side * side;
}

// With a faint penalty, message passing can go so far along A's null space that rounding leaves the
// dense solver no way back. An x of the signal's size has δ|x|² near |y|².
bool has_run_away(const Setting& setting, const double* x, double y_norm) {
  const double delta = static_cast<double>(setting.m) / static_cast<double>(setting.n);
  return !(delta * dot(x, x, setting.n) <= 10 * y_norm * y_norm);
}

Report solve_dense(const Design& design, const double* y, const Setting& setting, double* x) {
  Options options{setting.tol};
  options.spare_share = 0;  // a trial's memory is reckoned without a shadow
  const Outcome out = solve(design, y, setting.penalty(), options, x);
  return {out.gap, out.objective / dot(y, y, setting.m), 0, true};
}

}  // namespace

Report solve_given(const Setting& setting, const double* A, const double* y, double* x) {
  std::fill_n(x, setting.n, setting.term.rest());
  return solve_dense(DenseDesign(A, setting.m, setting.n, Order::kRows), y, setting, x);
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
  guard_(8 * entries + std::max(1.5 * matrix_.bytes(), solver_bytes(setting)), matrix_.bytes());
  const auto [A, y] = complete();
  const DenseDesign design(A.column(0), setting.m, setting.n, Order::kRows, A.stride());
  if (has_run_away(setting, x, solver_.y_norm())) std::fill_n(x, setting.n, setting.term.rest());
  Report report = solve_dense(design, y.data(), setting, x);
  report.products = solver_.report().products;
  return report;
}

ImplicitEngine::Problem ImplicitEngine::complete() const {
  Reals y(matrix_.rows());
  y[0] = solver_.y_norm();
  return {matrix_.complete(), std::move(y)};
}

void DenseEngine::draw(const Setting& setting, Stream stream, const double* x0) {
  const Index m = setting.m, n = setting.n;
  if (m > most_rows_) {
    A_ = Slab<float>(), most_rows_ = 0;
    guard_(4.0 * m * n + solver_bytes(setting), 0);
    A_ = Slab<float>(m, n), most_rows_ = m;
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
    float* column = A_.column(j);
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
  const DenseDesign design(A_.column(0), setting.m, setting.n, Order::kColumns, A_.stride());
  return solve_dense(design, y_.data(), setting, x);
}

}  // namespace boxenet
