// Coordinate descent on a subproblem, with Anderson extrapolation between its sweeps.
#pragma once

#include "solvers/anderson.hpp"
#include "solvers/balancer.hpp"
#include "solvers/shuffler.hpp"

namespace boxenet {

struct Sweep {
  double decrease = 0;  // of the objective, at least
  Index free = 0;       // coefficients that are free after it
  Index changes = 0;    // coefficients that reached or left a bound or 0
  double columns = 0;   // that it read and added, counted as average ones
  double cost = 0;
};

class Sweeper {
 public:
  // For a new problem.
  void clear() { rests_ = {}, shuffler_ = {}; }
  bool is_dominated() const { return shuffler_.is_dominated(); }
  // Forgets earlier sweeps. Call it when the subproblem or its curvature changes.
  void restart();
  // Moves the free coefficients along `direction`, one entry per column of A, as far as pays.
  void follow(Subproblem& sub, const double* direction);
  // Makes x meet the total again, if there is one.
  void balance(Subproblem& sub);
  // Visits every coefficient, or only the free ones.
  Sweep sweep(Subproblem& sub, bool everywhere);
  // Of a sweep's work on whole vectors, extrapolation included.
  static double fixed_cost(Index size, Index image_size, bool has_total = false) {
    return (150 + 1.5 * image_size + 5.0 * size) * (has_total ? 2 : 1);
  }

 private:
  void plain_pass(Subproblem& sub, const Gram& gram);
  template <class Model>
  void coordinate_pass(Subproblem& sub, Model& model, bool everywhere);
  template <class Model>
  void shuffled_pass(Subproblem& sub, Model& model, bool everywhere);
  void any_pass(Subproblem& sub, bool everywhere);
  void balanced_pass(Subproblem& sub, bool everywhere);
  void tally(Subproblem& sub, Index first, Index count, const double* old);

  Anderson anderson_;
  Ray ray_;
  Slab<float> floats_;
  Sweep tally_;
  Reals moves_;  // of the present sweep, times the columns' norms
  Balancer balancer_;
  Spring spring_;
  Reals before_;     // x, before a shuffled pass or a restoring of the total
  double last_ = 0;  // the last sweep's decrease

  double overhead_ = 0;  // its cost in whole vectors, over that in columns
  Rests rests_;
  Shuffler shuffler_;
  Index sweeps_ = 0;
};

}  // namespace boxenet
