// What every solver is given, and the iterate that it improves.
#pragma once

#include "solvers/certificate.hpp"
#include "solvers/gram.hpp"

namespace boxenet {

enum class Method { kAuto, kDescent, kAdmm };

struct Options {
  double tol = 1e-8;
  Index max_iter = 100000;
  Method method = Method::kAuto;
};

struct Outcome {
  double objective, gap;
  Index n_iter;
};

// A design with what has been worked out from it once, for all right-hand sides.
struct Matrix {
  // Reads the design once, which also gives Aᵀy. Throws if it is not finite or out of range.
  void survey(const Design& source, const double* y, double* correlation);

  const Design* design = nullptr;
  Reals norms;                 // |a_j|
  Reals squares;               // |a_j|², with a typical value in place of 0
  Reals scales;                // 1 / √squares
  const Gram* gram = nullptr;  // of all columns, where right-hand sides share it
};

// A feasible x with its residual and certificate. The residual follows the steps as computed,
// before they are rounded into x. That projects it, which unpenalised coefficients need of a dual
// point, and costs the bound only the square of a rounding error.
class State {
 public:
  // Starts from x = 0. `point` holds a warm start, and later the answer. Aᵀy is left to the caller.
  void open(const Matrix& matrix, const double* y, double* point);
  // Makes the warm start feasible, and says whether that leaves a step to take.
  bool enter(const Penalty& penalty);
  // All of the above, for the only right-hand side of a design that is not yet surveyed.
  void start(Matrix& matrix, const Design& design, const double* y, double* point,
             const Penalty& penalty);
  // The pass that applies `step`. Call settle() after it.
  Move move() { return {step.data(), residual.data(), correlation.data()}; }
  void settle(const Penalty& penalty);
  void advance(const Penalty& penalty);

  Iterate iterate() const {
    return {length(step), x, correlation.data(), residual_squared, target_squared, multiplier};
  }
  // The bound on F(x) - F* that a relative gap of `tol` allows.
  double allowed(double tol) const {
    return tol * std::max(certificate.objective, kObjectiveFloor * target_squared);
  }
  bool finished(const Options& options) const {
    return certificate.gap <= options.tol || n_iter >= options.max_iter || stalled;
  }
  Outcome outcome() const { return {certificate.objective, certificate.gap, n_iter}; }

  double* x = nullptr;
  Reals step;  // what x has gained since the last pass
  Reals residual, correlation;
  double residual_squared = 0, target_squared = 0, multiplier = 0;
  Certificate certificate{};
  Index n_iter = 0;
  bool stalled = false;  // rounding allows no more progress

 private:
  const Matrix* matrix_ = nullptr;
  const double* y_ = nullptr;
  double peak_ = 0;  // the largest Σ|a_j||x_j| since the residual was computed afresh
};

}  // namespace boxenet
