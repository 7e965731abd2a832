// Coordinate descent on a subproblem, with momentum: after each sweep the objective is minimised
// exactly over that sweep's step and the steps before it, as conjugate gradients would.
#pragma once

#include "solvers/subproblem.hpp"

namespace boxenet {

struct Sweep {
  double decrease = 0;  // of the objective, at least
  Index free = 0;       // coefficients that are free after it
  Index changes = 0;    // coefficients that reached or left a bound or 0
  double cost = 0;
};

class Sweeper {
 public:
  // Forgets earlier steps. Call it when the subproblem or its curvature changes.
  void restart(const Subproblem& sub);
  // Moves along `direction` as far as pays, and remembers it as the last step.
  void follow(Subproblem& sub, const std::vector<double>& direction);
  // Visits every coefficient, or only the free ones.
  Sweep sweep(Subproblem& sub, bool everywhere);

 private:
  struct Direction {
    std::vector<double> p, image;
  };
  static constexpr int kMostDirections = 4;

  Sweep coordinate_pass(Subproblem& sub, bool everywhere);
  Sweep gradient_pass(Subproblem& sub);
  double extrapolate(Subproblem& sub);
  bool confine(const Subproblem& sub);
  double take(Subproblem& sub, Direction& direction);

  std::array<Direction, kMostDirections> directions_;  // the newest first
  int held_ = 0;
  Direction trial_;
  std::vector<double> slopes_, pull_, inverse_, next_;
  double stiffness_ = 1;
  Index sweeps_ = 0;
};

}  // namespace boxenet
