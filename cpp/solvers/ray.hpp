// A direction in a subproblem with its image, and a safe step along it.
#pragma once

#include "solvers/subproblem.hpp"

namespace boxenet {

class Ray {
 public:
  void clear(const Subproblem& sub);
  // Builds the image of p.
  void project(const Subproblem& sub);
  // Moves the free coefficients to the best point on the ray, each stopped at its first bound or
  // kink, if that descends. Under a total the whole step stops at the first. Returns the multiple
  // of p that it chose, up to `longest`, or 0.
  double descend(Subproblem& sub, double longest = kInfinity);

  Reals p, image;
  double promise = 0;  // what the last descent would have gained, if no bound had stopped it

 private:
  void set(const Subproblem& sub, Index slot, double value);
  void scale(double factor);
  void keep_free(const Subproblem& sub);
  bool is_cut(const Subproblem& sub);
  double slope(const Subproblem& sub) const;
  double curvature(const Subproblem& sub) const;

  Reals slopes_, next_;
};

}  // namespace boxenet
