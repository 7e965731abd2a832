// Solves (I + A·W·Aᵀ)·d = g for a diagonal W ≥ 0. Under a total the multiplier moves too, and W is
// less w·wᵀ/Σw. On a sparse design it takes conjugate gradients, until a factor would have been
// cheaper.
#pragma once

#include "solvers/cholesky.hpp"
#include "solvers/problem.hpp"

namespace boxenet {

class DualHessian {
 public:
  struct Aim {
    double share;  // of |g|², that may be left
    Index steps;   // at most
  };

  // That conjugate gradients take in a solve, given |a_j|² for a set in which W is 1/l2 on over m
  // free columns.
  static double usual_steps(const Design& design, Reals squares, Index free, double l2);
  // Of a solve, where W has this many entries that are not 0.
  static double cost(const Design& design, Index free, double usual_steps);

  // For a new problem.
  void clear() { seen_steps_ = 0; }
  // That they took in a solve, when they last ran.
  double seen_steps() const { return seen_steps_; }

  void open(const Design& design, bool has_total, double usual_steps, Index most_steps);
  // Takes over W's diagonal, and returns how many of its entries have changed.
  Index weigh(Reals& weights);
  // Turns g into d, and says whether that succeeded. Gradient steps are added to `steps`.
  bool solve(Reals& v, const Aim& aim, Index& steps);

 private:
  bool factor();
  bool iterate(Reals& v, const Aim& aim, Index& steps);
  void multiply(Reals& p, Reals& image);

  const Design* design_ = nullptr;
  bool has_total_ = false, has_factor_ = false;
  double budget_ = 0;  // for conjugate gradients, in their steps
  double steps_per_factor_ = 0, seen_steps_ = 0;
  Index solves_ = 0, steps_ = 0;  // since it was opened
  Reals weights_, scratch_;
  Indices free_;
  Slab<double> products_;
  Cholesky factor_;
};

}  // namespace boxenet
