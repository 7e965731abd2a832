// Newton steps on the free coefficients of a sparse subproblem whose columns each meet only a few
// neighbours, as in a deconvolution. Their Gram matrix is then a band, and so is its factor.
//
// A step is damped as in Levenberg and Marquardt's method. Coefficients that it would carry past a
// bound or 0 are stopped there, and the rest solved for again. Sweeps in between let others in.
#pragma once

#include "design/band.hpp"
#include "solvers/ray.hpp"

namespace boxenet {

class BandNewton {
 public:
  static constexpr double kUsualSteps = 10;

  // Of a step on a band that is arranged.
  static double cost(const Band& band);
  // What a step would cost if no two of this many free columns met.
  static double least_cost(Index free);
  // Arranges the band for the present x, and returns the cost of a step. That is infinite if the
  // band is too wide to hold.
  double cost(const Subproblem& sub, const SparseDesign& design);
  // Follows cost(), at the same x. Where bounds stop it, it may leave a total unmet.
  void step(Subproblem& sub);

 private:
  void keep_total();
  bool stop_at_bounds(const Subproblem& sub);

  Band band_;
  Indices slots_;                 // the free ones, in the band's order
  Reals slopes_, stiffness_, p_;  // for each of those
  Ray ray_;
  double damping_ = 1e-2;  // a share of the diagonal
};

}  // namespace boxenet
