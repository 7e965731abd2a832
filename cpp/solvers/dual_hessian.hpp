// Solves (I + A·W·Aᵀ)·d = g for a diagonal W ≥ 0. Under a total the multiplier moves too, and W is
// less w·wᵀ/Σw. It takes conjugate gradients, until a factor would have been cheaper.
#pragma once

#include "solvers/cholesky.hpp"
#include "solvers/subproblem.hpp"

namespace boxenet {

class DualHessian {
 public:
  struct Aim {
    double share;  // of |g|², that may be left
    Index steps;   // at most
  };

  // For a new problem, and for a new penalty.
  void clear() { foreseen_steps_ = kInfinity, seen_steps_ = 0; }
  void renew() { foreseen_free_ = 0; }
  // Of a solve, where W is 1/l2 on this many of the set's columns, which is over m.
  double cost(const Subproblem& sub, const Design& design, Index free);

  // Each earlier failure doubles the steps that conjugate gradients are expected to take.
  void open(const Design& design, bool has_total, int failures, Index most_steps);
  // Takes over W's diagonal, and returns how many of its entries have changed.
  Index weigh(Reals& weights);
  // Turns g into d, and says whether that succeeded. Gradient steps are added to `steps`.
  bool solve(Reals& v, const Aim& aim, Index& steps);

 private:
  double usual_steps(int failures) const;
  bool factor();
  // Leaves v as it is if it gives up.
  bool iterate(Reals& v, const Aim& aim, Index& steps);
  void multiply(Reals& p, Reals& image);

  const Design* design_ = nullptr;
  bool has_total_ = false, has_factor_ = false;
  double budget_ = 0;  // for conjugate gradients, in their steps
  double steps_per_factor_ = 0;
  double foreseen_steps_ = kInfinity, seen_steps_ = 0;  // of one solve
  Index foreseen_free_ = 0;
  Index solves_ = 0, steps_ = 0;  // since it was opened
  Reals weights_, scratch_;
  Indices free_;
  Slab<double> products_;
  Cholesky factor_;
};

}  // namespace boxenet
