// A direction in a subproblem with its image, and a safe step along it.
#pragma once

#include "solvers/subproblem.hpp"

namespace boxenet {

class Ray {
 public:
  void clear(const Subproblem& sub);
  // Builds the image of p.
  void project(const Subproblem& sub);
  void set(const Subproblem& sub, Index slot, double value);
  void scale(double factor);
  double curvature(const Subproblem& sub) const;

  // Moves the free coefficients to the best point on the ray, each stopped at its first bound or
  // kink, if that descends. Returns the multiple of p that it chose, up to `longest`, or 0. A total
  // counts only through its multiplier.
  double descend(Subproblem& sub, double longest = kInfinity);
  // Moves by all of p, which is 0 unless free, with the same stops. Says whether any was met.
  bool take(Subproblem& sub);

  Reals p, image;
  double magnification = 1;  // of the image's rounding, as in Subproblem
  double promise = 0;        // what the last descent would have gained, if no bound had stopped it

 private:
  void keep_free(const Subproblem& sub);
  bool cut(const Subproblem& sub);
  double slope(const Subproblem& sub) const;

  Reals slopes_, next_;
};

}  // namespace boxenet
