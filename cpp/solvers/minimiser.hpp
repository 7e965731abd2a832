// Minimises on the working set by whichever means looks cheapest: sweeps on its columns, sweeps on
// its Gram matrix, or pivoting. It starts with sweeps, reads their rate, and pays for a dearer
// set-up once the sweeps have cost, or are about to cost, as much.
#pragma once

#include "solvers/band_newton.hpp"
#include "solvers/dual_newton.hpp"
#include "solvers/sweeps.hpp"
#include "solvers/working_set.hpp"

namespace boxenet {

// How far a round should go, given how complete its set is. kClear is a fair round on a set that
// may yet grow severalfold.
enum class Effort { kRough, kClear, kFair, kFull };

struct Goal {
  Effort effort;
  double tol;      // on the subproblem's distance from its minimum, as a share of the objective
  double allowed;  // that distance, at the objective that the round starts from

  double looseness;       // the certificate's bound over a sweep's decrease
  Index changes;          // coefficients that are expected to become free
  Index steps;            // at most
  double estimated_size;  // as in State
  DualNewton* dual;       // or null, if it cannot be used

  double outgrown;  // a gain beyond which the set was chosen from too far away

  bool pivots_first;        // as in State
  bool is_stuck;            // the last round made no progress
  const double* direction;  // in which x is expected to move, or null

  bool is_dual_untried() const { return dual && dual->tries() == 0; }
};

struct Progress {
  Index steps;              // sweeps and Newton steps
  double gain_left = 0;     // about what another sweep would gain
  bool wants_dual = false;  // it stopped because Newton's method on the dual looks cheaper
  bool has_latest = false;  // it ended on a certificate, and so with the subproblem's correlations
  double rate = 1;          // at which the sweeps' gains fell
};

class Minimiser {
 public:
  void clear() {
    regret_ = sweeps_cost_ = 0;
    sweeper_.clear();
    band_ = {};
    has_used_band_ = has_shed_ = false;
  }
  // The set's subproblem is loaded.
  Progress minimise(WorkingSet& set, const Goal& goal);
  // Whether pivoting has taken over from sweeps.
  bool is_pivoting() const { return sweeps_cost_ > 0; }
  // Whether sweeps have found that a few shared directions make up much of each column.
  bool is_dominated() const { return sweeper_.is_dominated(); }

 private:
  bool starts_by_pivoting(WorkingSet& set, const Goal& goal);
  Progress sweep(WorkingSet& set, const Goal& goal);
  double consider_band(WorkingSet& set, const Sweep& sweep, double spent, double ahead);
  bool earns_gram(const WorkingSet& set, const Sweep& sweep, double sweeps_left);
  void restart(WorkingSet& set);

  Sweeper sweeper_;
  BandNewton band_;
  double band_due_ = 0;  // what this round will have cost when the band is next considered
  bool has_used_band_ = false;
  bool has_shed_ = false;   // the last sweeps ended early, for the set to shed its idle members
  double regret_ = 0;       // what a Gram matrix would have saved so far
  double sweeps_cost_ = 0;  // what sweeps were expected to cost when pivoting took over
};

}  // namespace boxenet
