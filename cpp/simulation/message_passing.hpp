// Approximate message passing on an implicit matrix. With r = y - Ax, and f the share of free
// coefficients after the step Δx:
//   w ← (Aᵀr + φw)/δ                b ← δ/(1 + φ/b)
//   x ← η(b(x + ωw)/(b + ω·l2); ω·l1/(2(b + ω·l2)), l, u)
//   r ← r - AΔx                     φ ← f·b/(b + l2)
// Its fixed points are the minimisers and the certificate decides when to stop, so the answer owes
// nothing to the asymptotic theory.
#pragma once

#include "simulation/implicit.hpp"
#include "simulation/setting.hpp"

namespace boxenet {

class MessagePassing {
 public:
  enum class Status { kCertified, kStalled, kAtRounding };

  // The matrix has n + 1 columns. The last one is the noise: y = [A z]·(γx0, s).
  explicit MessagePassing(Index n);

  // Draws y through `matrix`, which is new, and iterates. Leaves the last point in x.
  Status run(ImplicitMatrix& matrix, const Setting& setting, const double* x0, double* x);

  const Report& report() const { return report_; }

  // y is this number followed by zeros.
  double y_norm() const { return y_norm_; }

 private:
  struct Step {
    double length_squared = 0;  // |Δx|²
    double image_squared = 0;   // |AΔx|²
    double x_squared = 0, free = 0;
  };

  Step advance(ImplicitMatrix& matrix, const Setting& setting, double b, double phi, double omega);
  bool residual_is_true(ImplicitMatrix& matrix) const;

  Index n_;
  // The step leads from x_ to next_; correlation_ is Aᵀr at x_.
  Slab<double> x_, next_, w_, correlation_;
  Reals r_, next_r_;
  double y_norm_ = 0;
  Report report_{};
};

}  // namespace boxenet
