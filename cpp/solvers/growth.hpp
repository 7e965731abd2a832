// How many columns a round may add to the working set.
#pragma once

#include "solvers/problem.hpp"

namespace boxenet {

class Growth {
 public:
  struct Counts {
    Index members, used;  // of the set, and those of them that are not 0
    Index violators;      // outsiders that want to move

    // Whether nearly all members are in use.
    bool is_full() const { return used >= 0.97 * members; }
  };

  // For a new problem or penalty.
  void renew() { last_ = {}; }
  // Takes in the rate at which the gains of a round's sweeps fell.
  void watch(double rate) { rate_ = rate; }
  // Call it once in each round, before idle members leave. It returns how many outsiders are
  // expected to end up in use, if they can safely enter at once, and else 0.
  Index foresee(const Matrix& matrix, const Penalty& penalty, const Counts& now);
  // The usual limit: the set may double, or quadruple while it is well short of m.
  static Index steady(const Design& design, Index members, Index used);

 private:
  Counts last_{};
  double rate_ = 1;
};

}  // namespace boxenet
