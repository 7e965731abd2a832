// Coordinate descent on a growing working set. Each round chooses the set from the last pass over
// the matrix, and minimises on it by whichever means looks cheapest.
#pragma once

#include "solvers/dual_newton.hpp"
#include "solvers/lookahead.hpp"
#include "solvers/sweeps.hpp"
#include "solvers/working_set.hpp"

namespace boxenet {

// Where the last point of a path suggests that the next one lies.
struct Forecast {
  const double* direction;    // of x
  const double* correlation;  // Aᵀr
};

class Descent {
 public:
  void open(const Matrix& matrix, Precision least = Precision::kShort);
  // Rounds and passes, until the state is finished. The set carries over to the next call.
  void solve(State& state, const Penalty& penalty, const Options& options,
             const Forecast* forecast = nullptr);
  // One round. It leaves a step in the state, for the caller's next pass.
  void improve(State& state, const Penalty& penalty, const Options& options,
               const Forecast* forecast = nullptr);

  // Widens the set for several points of a path, of which `penalty` is the last, and sweeps them
  // together. Returns the number of sweeps, or 0 if the set is not held as sparse columns.
  Index look_ahead(Lookahead& lookahead, const State& state, const Penalty& penalty,
                   const Lookahead::Points& points, const Forecast& forecast, double tol,
                   Index most_sweeps);

  // Whether so few columns are best taken all at once, for this many right-hand sides.
  static bool prefers_whole_gram(const Design& design, Index sides);

 private:
  struct Goal {
    double bound;      // on the subproblem's distance from its minimum
    double looseness;  // the certificate's bound over a sweep's decrease
    double share;      // stop early once a sweep gains only this share of the round's gain
    Index steps;
  };

  void renew();
  void spare_pass(State& state, const Penalty& penalty, const Options& options);
  void solve_dual(State& state, const Penalty& penalty, const Options& options);
  bool watch_progress(const State& state);
  double choose_set(const State& state, const Penalty& penalty, const Forecast* forecast);
  Index minimise(Goal goal, const Forecast* forecast);
  bool is_cheap_to_pivot(const Sweep& sweep) const;
  bool upgrade(const Sweep& sweep, double sweeps_left, double spent);
  Index pivot(Index most_steps);
  void reload();

  const Matrix* matrix_ = nullptr;
  WorkingSet set_;
  Selection selection_;
  Sweeper sweeper_;
  DualNewton dual_;
  bool may_use_dual_ = false, wants_dual_ = false, looking_ahead_ = false;

  double regret_ = 0;       // what a Gram matrix would have saved so far
  double sweeps_cost_ = 0;  // what sweeps were expected to cost when pivoting last took over
  double best_objective_ = kInfinity, best_gap_ = kInfinity;
  int idle_rounds_ = 0;
  double last_decrease_ = 0;
  // A gain left within the set above this shows that its copy is too coarse.
  double expected_gain_ = kInfinity;
};

}  // namespace boxenet
