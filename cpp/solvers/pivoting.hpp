// An active-set method on a subproblem's Gram matrix. It takes Newton steps on the free
// coefficients, drops those that reach a bound or 0 and lets in those that want to move. It ends
// at the exact minimum however collinear the columns are, and keeps its factor between calls.
#pragma once

#include "solvers/cholesky.hpp"
#include "solvers/subproblem.hpp"

namespace boxenet {

class Pivoter {
 public:
  // Returns the number of Newton steps taken, which is at most `most_steps`.
  Index minimise(Subproblem& sub, const Gram& gram, Index most_steps);
  // Whether the last call gave up, as a Gram matrix of 16-bit columns is too coarse for it.
  bool needs_doubles() const { return needs_doubles_; }

  // Of bringing the factor up to date and then making this many changes.
  double cost(const Subproblem& sub, Index free, Index changes) const;

  void clear();
  // The set's last slot takes the place of `slot`.
  void forget(Index slot, Index last);

 private:
  struct Member {
    Index slot;
    double side;  // the sign that it has, or is about to take
    double l2;    // as factored
  };

  void synchronise(const Subproblem& sub);
  void refactor(const Subproblem& sub);
  void factor_members(const Subproblem& sub);
  void append(const Subproblem& sub, Index slot, double side);
  void remove(Index position);
  void apply_pending(Subproblem& sub);
  void read_slopes(const Subproblem& sub);
  double shift_multiplier(Subproblem& sub);
  void newton_direction(Subproblem& sub);
  bool descend(Subproblem& sub);
  double step_length(const Subproblem& sub);
  Index admit(Subproblem& sub, Index most, double noise);
  bool is_settled(const Subproblem& sub, double noise) const;
  double diagonal(const Subproblem& sub, Index slot) const;
  double damping(const Subproblem& sub, Index slot) const;
  void watch_pivot(const Subproblem& sub, Index position);

  const Gram* gram_ = nullptr;
  Cholesky factor_;
  std::vector<Member> members_;
  Reals closed_;  // per slot: 1 for a member, or one that was turned away; else 0
  Reals slopes_, direction_, scratch_, reach_;  // per member
  Reals pending_, scores_;  // per slot; pending_ is the step not yet in the image
  Indices picked_, stops_;
  double damping_ = 0;
  bool needs_doubles_ = false;
};

}  // namespace boxenet
