// A few coefficients with neither penalty nor bound, such as covariates that must stay in a model.
//
// The certificate needs their correlations to be 0 to rounding, which sweeps reach only once all
// others have converged as far. So rounds leave them out of the gap, and one least-squares step on
// them alone then ends the solve.
#pragma once

#include <tuple>

#include "solvers/cholesky.hpp"
#include "solvers/problem.hpp"

namespace boxenet {

class Projection {
 public:
  // For a new matrix.
  void clear() { key_.reset(); }
  // For a new penalty.
  void renew() { tries_ = rounds_ = 0; }
  // Whether rounds may leave them out.
  bool is_pending() const {
    return !loose_.empty() && tries_ < kMostTries && rounds_ < kMostRounds;
  }
  // The state's bound without them, as the last call of finish() found it.
  double bound(const State& state) const { return std::min(bound_, state.certificate.bound); }
  // Takes the step, if only they keep the state from a gap of `tol`. Says whether it did.
  bool finish(const Matrix& matrix, State& state, const Penalty& penalty, double tol);

 private:
  // One step does, unless their columns are nearly dependent.
  static constexpr int kMostTries = 3;
  // If rounding keeps the others from the tolerance, rounds that leave them out would never stall.
  static constexpr int kMostRounds = 30;

  void find(const Penalty& penalty, Index n);
  bool factor(const Matrix& matrix);

  // All that can change, along a path, which coefficients they are.
  using Key = std::tuple<bool, bool, const double*>;

  std::optional<Key> key_;
  Indices loose_;
  Cholesky factor_;
  double bound_ = kInfinity;
  int tries_ = 0, rounds_ = 0;
};

}  // namespace boxenet
