// Newton's method on the dual, for a ridge term with more free coefficients than rows. With
//   z_j(q) = argmin g_j(z) - 2·a_jᵀq·z,
// the dual's gradient is y - A·z(q) - q, and its Hessian I + Σ_free a_j·a_jᵀ / l2_j is only m × m.
// A coefficient with too little l2 is also tied to its last value, which gives it some.
#pragma once

#include "solvers/dual_hessian.hpp"

namespace boxenet {

class DualNewton {
 public:
  static constexpr int kMostSteps = 60;

  // For a new problem, and for a new penalty.
  void clear() { hessian_.clear(); }
  void renew() { tries_ = 0, hessian_.renew(); }
  // Calls of solve() at this penalty. All but the last have failed.
  int tries() const { return tries_; }
  // With this many of the set's coefficients free.
  double step_cost(const Subproblem& sub, const Design& design, Index free);

  // Improves the state until it is finished or Newton's method stops paying.
  void solve(const Matrix& matrix, State& state, const Penalty& penalty, const Options& options);

 private:
  void tie(const Matrix& matrix, const Penalty& penalty, const double* x);
  bool find_direction(State& state, const Penalty& penalty, const Options& options);
  double line_search(const Penalty& penalty, double gain);

  Reals q_, direction_;                                // per row
  Reals pull_, turn_, inverse_, z_, scratch_, trial_;  // per column; turn_ is Aᵀ·direction
  Reals correlation_;                                  // Aᵀq
  double multiplier_ = 0;
  int tries_ = 0;
  DualHessian hessian_;
};

}  // namespace boxenet
