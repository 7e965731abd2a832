// Coordinate descent on a growing working set. Each round chooses the set from the last pass over
// the matrix and minimises on it.
#pragma once

#include "solvers/dual_newton.hpp"
#include "solvers/growth.hpp"
#include "solvers/lookahead.hpp"
#include "solvers/minimiser.hpp"
#include "solvers/momentum.hpp"
#include "solvers/projection.hpp"
#include "solvers/shortcuts.hpp"
#include "solvers/skimmer.hpp"

namespace boxenet {

// Where the last points of a path suggest that the next one lies.
struct Forecast {
  const double* direction;    // of x
  const double* correlation;  // Aᵀr
};

class Descent {
 public:
  void open(const Matrix& matrix, Copies copies = Copies::kAny);
  // Rounds and passes, until the state is finished. The set carries over to the next call.
  void solve(State& state, const Penalty& penalty, const Options& options,
             const Forecast* forecast = nullptr);
  // One round. If the state then needs a pass, that is left to the caller.
  void improve(State& state, const Penalty& penalty, const Options& options,
               const Forecast* forecast = nullptr);

  // Widens the set for several points of a path, of which `penalty` is the last, and sweeps them
  // together. Returns the number of sweeps, or 0 if sweeps on sparse columns are not in use.
  Index look_ahead(Lookahead& lookahead, State& state, const Penalty& penalty,
                   const Lookahead::Points& points, const Forecast& forecast, double tol,
                   Index most_sweeps);

  bool has_whole_gram() const { return set_.is_whole(); }
  // Whether one Gram matrix of all columns, shared by this many problems, is the quickest way.
  static bool prefers_whole_gram(const Design& design, double problems);

 private:
  void renew();
  bool watch_progress(const State& state);
  bool is_near_noise(const State& state) const;
  bool has_few_violators() const;
  Effort choose_set(State& state, const Penalty& penalty, const Forecast* forecast);
  Progress minimise(State& state, const Penalty& penalty, const Options& options, Effort effort,
                    const Forecast* forecast);
  void spare_pass(State& state, const Penalty& penalty, const Options& options, Effort effort,
                  const Progress& progress);
  bool try_inference(State& state, const Penalty& penalty, const Options& options,
                     const Progress& progress);
  void admit(State& state);
  void renew_exactly(State& state, const Penalty& penalty);
  void solve_dual(State& state, const Penalty& penalty, const Options& options);

  const Matrix* matrix_ = nullptr;
  WorkingSet set_;
  Selection selection_;
  Growth growth_;
  Minimiser minimiser_;
  Trend trend_;
  Projection projection_;
  DualNewton dual_;
  Momentum momentum_;
  bool wants_dual_ = false, looking_ahead_ = false, was_rough_ = false;
  Stagnation stagnation_, estimates_;
  std::optional<Best> best_;
  // A gain left within the set above this shows that its 16-bit copy is too coarse.
  double expected_gain_ = kInfinity;
  double last_gain_ = 0;  // that the last round foresaw
};

}  // namespace boxenet
