#include "simulation/message_passing.hpp"

#include "solvers/certificate.hpp"

namespace boxenet {
namespace {

// The step is damped by kDamping when its curvature passes this share of the stable limit.
constexpr double kStableShare = 0.9, kDamping = 0.95;

// The certificate costs as much as a short step. The gap falls no faster than |Δx|², so it is
// computed again only when that would put it within this factor of the tolerance.
constexpr double kNearlyDue = 4;

// Notices when steps are tiny and have stopped shrinking. No tighter certificate will come then.
class RoundingWatch {
 public:
  void see(double step_squared, double scale_squared) {
    const bool tiny = step_squared <= 1e-24 * scale_squared;
    const bool progress = !tiny || step_squared < 0.9 * least_;
    if (progress) least_ = step_squared;
    idle_ = progress ? 0 : idle_ + 1;
  }
  bool is_idle() const { return idle_ > 0; }
  bool gives_up() const { return idle_ >= 20; }

 private:
  double least_ = kInfinity;
  int idle_ = 0;
};

// The residual is updated by increments. A fresh product must match it to this share of |y|.
constexpr double kMostDrift = 1e-12;

// After this many steps, about as much time has gone as drawing the rest of the matrix takes. The
// second term serves tall matrices, whose steps cost nothing per row.
Index most_steps(const Setting& setting) {
  const double m = static_cast<double>(setting.m), n = static_cast<double>(setting.n);
  return static_cast<Index>(std::max(m * n / (m + n) / 2, std::sqrt(10 * m)));
}

}  // namespace

MessagePassing::MessagePassing(Index n)
    : n_(n), x_(n, 1), next_(n, 1), w_(n, 1), correlation_(n, 1) {}

MessagePassing::Step MessagePassing::advance(ImplicitMatrix& matrix, const Setting& setting,
                                             double b, double phi, double omega) {
  const Term term = setting.term;
  const double per_delta = static_cast<double>(n_) / static_cast<double>(setting.m);
  const double curvature = b / omega, inverse = 1 / (curvature + term.l2);
  Step step;
  next_r_ = matrix.multiply(r_, [&](Index first, Index count, const double* back, double* move) {
    if (first + count > n_) move[--count] = 0;
    const double* x = x_.column(0) + first;
    double *next = next_.column(0) + first, *w = w_.column(0) + first;
    double* correlation = correlation_.column(0) + first;
    double length_squared = 0, x_squared = 0, free = 0;
#pragma omp simd reduction(+ : length_squared, x_squared, free)
    for (Index i = 0; i < count; ++i) {
      const double message = (back[i] + phi * w[i]) * per_delta;
      const double value = term.minimiser(curvature * (x[i] + omega * message), inverse);
      const double change = value - x[i];
      correlation[i] = back[i], w[i] = message, next[i] = value, move[i] = change;
      length_squared += change * change;
      x_squared += value * value;
      free += term.is_free(value) ? 1.0 : 0.0;
    }
    step.length_squared += length_squared, step.x_squared += x_squared, step.free += free;
  });
  step.image_squared = squared_norm(next_r_);
  for (Index j = 0; j < length(next_r_); ++j)
    next_r_[j] = (j < length(r_) ? r_[j] : 0) - next_r_[j];
  report_.products += 2;
  return step;
}

bool MessagePassing::residual_is_true(ImplicitMatrix& matrix) const {
  Reals drift = matrix.recall([&](Index first, Index count, const double*, double* v) {
    if (first + count > n_) v[--count] = 0;
    std::copy_n(x_.column(0) + first, count, v);
  });
  if (drift.empty()) return true;
  const double size = std::max(y_norm_ * y_norm_, squared_norm(drift));
  drift[0] -= y_norm_;
  for (Index j = 0; j < length(r_); ++j) drift[j] += r_[j];
  return squared_norm(drift) <= kMostDrift * kMostDrift * size;
}

MessagePassing::Status MessagePassing::run(ImplicitMatrix& matrix, const Setting& setting,
                                           const double* x0, double* x) {
  const double n = static_cast<double>(n_), delta = static_cast<double>(setting.m) / n;
  const double gamma = setting.gamma(), l2 = setting.term.l2, rest = setting.term.rest();
  const double noise = setting.equivalent_noise(x0) * std::sqrt(n);
  const Penalty penalty = setting.penalty();
  const Field column_norms = std::sqrt(delta);

  r_ = matrix.multiply({}, [&](Index first, Index count, const double*, double* v) {
    if (first + count > n_) v[--count] = noise;
    for (Index i = 0; i < count; ++i) v[i] = gamma * x0[first + i];
  });
  y_norm_ = r_.empty() ? 0 : r_[0];
  if (rest != 0) {
    r_ = matrix.multiply({}, [&](Index first, Index count, const double*, double* v) {
      if (first + count > n_) v[--count] = 0;
      std::fill_n(v, count, -rest);
    });
    if (!r_.empty()) r_[0] += y_norm_;
  }
  std::fill_n(x_.column(0), n_, rest);
  std::fill_n(w_.column(0), n_, 0.0);
  report_ = {kInfinity, 0, rest != 0 ? 2 : 1, false};

  Status status = Status::kStalled;
  double b = delta, phi = 0, omega = 1, due = kInfinity;
  RoundingWatch watch;
  for (Index count = 0; count < most_steps(setting); ++count) {
    b = delta / (1 + phi / b);
    const Step step = advance(matrix, setting, b, phi, omega);
    if (!std::isfinite(step.length_squared + step.image_squared)) break;
    watch.see(step.length_squared, step.x_squared + y_norm_ * y_norm_ / delta);

    if (step.length_squared <= due || watch.is_idle()) {
      const Iterate at{n_, x_.column(0), correlation_.column(0), squared_norm(r_),
                       y_norm_ * y_norm_};
      const Certificate certificate = certify(at, penalty, column_norms);
      report_.gap = certificate.gap, report_.misfit = certificate.objective / at.target_squared;
      if (report_.gap <= setting.tol || watch.gives_up()) {
        if (!residual_is_true(matrix)) break;
        status = report_.gap <= setting.tol ? Status::kCertified : Status::kAtRounding;
        break;
      }
      due = kNearlyDue * step.length_squared * setting.tol / report_.gap;
    }

    phi = step.free / n * b / (b + l2);
    const double limit = (delta + phi) * (2 + omega * l2 / b);
    if (omega * step.image_squared > kStableShare * limit * step.length_squared) omega *= kDamping;
    std::swap(x_, next_), std::swap(r_, next_r_);
  }
  std::copy_n(x_.column(0), n_, x);
  return status;
}

}  // namespace boxenet
