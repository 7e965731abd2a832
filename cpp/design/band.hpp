// The Gram matrix of some sparse columns, and systems in it. Each row is stored from its first
// non-zero to the diagonal, which is also where its Cholesky factor lies.
#pragma once

#include "design/sparse.hpp"

namespace boxenet {

class Band {
 public:
  static constexpr double kRowCost = 40;  // of a solve, however narrow the band

  // Puts the columns in an order that keeps the band narrow, and returns their places in `columns`.
  Indices arrange(const SparseDesign& design, const Indices& columns);
  double fill_cost() const;
  double solve_cost() const { return solve_cost_; }

  void fill();
  // Of AᵀA + diag(shifts).
  void factor(const Reals& shifts);
  // v becomes the inverse of that matrix times v.
  void solve(Reals& v) const;

 private:
  Index size() const { return length(columns_); }
  Index first(Index k) const { return k + 1 - (starts_[k + 1] - starts_[k]); }
  // Where entry (k, j) is stored.
  Index at(Index k, Index j) const { return starts_[k + 1] - 1 - (k - j); }
  void substitute(Reals& v) const;

  Index rows_ = 0;
  std::vector<SparseColumn> columns_;
  Indices starts_;
  Reals gram_, factor_;  // the factor's diagonal is inverted
  // Each uᵀa_j if the columns are centred, and the band's inverse times that.
  Reals along_, response_;
  double products_ = 0, solve_cost_ = 0;
};

}  // namespace boxenet
