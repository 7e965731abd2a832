// ADMM on the split x = z, in the metric D = diag(AᵀA):
//   x ← argmin |y - Ax|² + ρ|x - z + u|²_D      z ← argmin g(z) + ρ|x + u - z|²_D      u ← u + x -
//   z
// Once z's pattern of zeros and bounds settles, an exact solve on its free coefficients is tried.
#pragma once

#include "solvers/working_set.hpp"

namespace boxenet {

// The smaller of AᵀA and AAᵀ for the columns scaled to unit norm, in its upper triangle.
struct SmallerGram {
  explicit SmallerGram(const Matrix& matrix);
  bool of_rows;
  Index size;
  Slab<double> entries;
};

class Admm {
 public:
  Admm(const Matrix& matrix, const SmallerGram& gram);
  // Runs until the state is finished. The step ρ and its factor carry over to the next call.
  void solve(State& state, const Penalty& penalty, const Options& options);

 private:
  void set_step(double rho);
  void start(const State& state, const Penalty& penalty);
  void update_x();
  void update_z(const Penalty& penalty);
  void adapt_step();
  bool pattern_has_settled(const Penalty& penalty);
  void polish(State& state, const Penalty& penalty, const Options& options);

  const Matrix& matrix_;
  const Design& design_;
  const SmallerGram& gram_;
  Cholesky factor_;
  double rho_ = 0, multiplier_ = 0;
  Reals x_, z_, u_, previous_z_, checked_z_, pull_, inverse_, scratch_;
  Reals origin_, origin_residual_, origin_correlation_;
  Index changes_of_step_ = 0;
  WorkingSet set_;
  Selection selection_;
};

}  // namespace boxenet
