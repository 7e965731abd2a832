// A Cholesky factor L of a matrix that gains and loses rows and columns.
#pragma once

#include "core/slab.hpp"

namespace boxenet {

// The least share of its diagonal that is added to a Gram matrix, whose columns may be dependent.
// At 1e-12, least squares on a blur ended just short of the tolerance.
inline constexpr double kLeastDamping = 5e-14;

class Cholesky {
 public:
  Index size() const { return size_; }
  void clear() { size_ = 0; }
  double pivot(Index i) const { return factor_(i, i) * factor_(i, i); }

  // Factors the matrix whose lower triangle fill(j, column) writes, from row j down. If rounding
  // makes it indefinite, the factor is left empty.
  template <class Fill>
  bool reset(Index size, Fill&& fill) {
    factor_.reserve_square(size, 0);
    for (Index j = 0; j < size; ++j) fill(j, factor_.column(j));
    return factor(size);
  }

  // The same for an upper triangle, with `shift` added to its diagonal.
  bool reset_shifted(const Slab<double>& upper, Index size, double shift);

  // Adds a last row: size() entries, which are overwritten, and a diagonal. Returns false, and adds
  // nothing, if the pivot would be below `least_pivot`.
  bool append(double* row, double diagonal, double least_pivot);
  void remove(Index position);
  // v ← (LLᵀ)⁻¹v
  void solve(double* v) const;

  static double factor_cost(Index size) { return size * (40 + size * (2.5 + size * 0.014)); }
  static double solve_cost(Index size) { return size * (20 + size * (size < 500 ? 0.15 : 0.4)); }

 private:
  bool factor(Index size);
  void forward(double* v) const;

  Slab<double> factor_;
  Reals reciprocals_;  // of the diagonal
  Reals spill_;
  Index size_ = 0;
};

}  // namespace boxenet
