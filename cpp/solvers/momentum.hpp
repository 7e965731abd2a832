// Proximal gradient steps on all coefficients at once, with full inertia until a step turns uphill:
// the greedy FISTA of Liang, Luo and Schönlieb (2022). The step length follows the curvature met.
//
// On a blur with most coefficients free its steps are about as many as the sweeps of coordinate
// descent, and a step is far cheaper if the matrix has trains or suits windows.
#pragma once

#include "solvers/problem.hpp"

namespace boxenet {

class Momentum {
 public:
  // For a new matrix.
  void open(const Matrix& matrix);
  // For a new penalty, at which it has one try.
  void renew() { has_tried_ = false; }
  bool has_tried() const { return has_tried_; }
  // Whether it should take over from sweeps, given how many outsiders want to move. It makes the
  // windows if they could settle that.
  bool is_due(const State& state, const Penalty& penalty, const Options& options, Index violators);
  // Improves the state until it is finished, or other means look quicker.
  void solve(State& state, const Penalty& penalty, const Options& options);

 private:
  bool wants_windows(const State& state, const Penalty& penalty, Index free, Index violators) const;
  bool pays(double product_cost, Index free) const;
  double product_cost() const;
  double step_cost(double product_cost) const;
  bool run(State& state, const Penalty& penalty, const Options& options);
  bool is_slow(const Penalty& penalty, const Certificate& now, double tol);
  double newton_cost(const Penalty& penalty) const;
  double step(const Penalty& penalty);
  double multiply(double size);
  void absorb();

  const Matrix* matrix_ = nullptr;
  const SparseDesign* design_ = nullptr;  // null if it does not suit
  const Windows* windows_ = nullptr;      // once this problem has asked for them
  bool has_tried_ = false;
  bool has_failed_ = false;  // the later points of a path are no easier

  Reals x_, correlation_;
  Reals moved_, turned_;  // what the last step added to each
  // The part of that step which is not inertia, and after multiply() what it adds to Aᵀr.
  Reals push_;
  Reals image_;
  Windows::Scratch scratch_;
  double residual_squared_ = 0;
  double stiffness_ = 0;  // 1 / the step length, for columns of norm 1
  double inertia_ = 0;    // 0 or 1
  Index checks_ = 0;
  double budget_ = 0;                      // in checks, or 0 until it is needed
  double least_gap_ = 0, judged_gap_ = 0;  // so far, and at the last judgement
  Stagnation stagnation_;
};

}  // namespace boxenet
