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
  // Of one step from the present x. It is infinite if the band is too wide to hold.
  double cost(const Subproblem& sub, const SparseDesign& design);
  // What it would be if no two of these columns met.
  static double least_cost(Index free);
  // Follows cost(), at the same x.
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
