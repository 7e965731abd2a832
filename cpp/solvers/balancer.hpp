// What lets coordinate descent keep Σx = total, under which no coefficient can move alone.
//
// A sweep sees the constraint as an augmented Lagrangian, 2ν·e + ρ·e² with e = Σx - total. The free
// coefficients then take e up in shares w_j ∝ 1 / (|a_j|² + l2_j). With Σw = 1, ν is their mean
// slope under w, and ρ is the objective's curvature along w, so the sweep sees what that will cost.
#pragma once

#include "solvers/ray.hpp"

namespace boxenet {

struct Spring {
  double stiffness = 0;  // ρ
  double force = 0;      // ν + ρ·e
};

class Balancer {
 public:
  // Call it when the subproblem or its curvature changes.
  void restart();
  // For the coming sweep. It also sets the subproblem's multiplier.
  Spring spring(Subproblem& sub);
  // Stiffens the spring if restoring would undo most of the last sweep's decrease.
  void watch(Subproblem& sub, double decrease);
  // Makes x meet the total.
  void restore(Subproblem& sub);

 private:
  void follow_free(const Subproblem& sub);
  double mean_slope(const Subproblem& sub) const;
  double curvature(const Subproblem& sub) const;

  Ray shares_, shift_;  // w before it is divided by its sum, and a multiple of it
  Reals slopes_, wanted_;
  double sum_ = 0, peak_ = 0;  // of the shares: now, and since their image was empty
  double caution_ = 1, stiffness_ = 0;
};

}  // namespace boxenet
