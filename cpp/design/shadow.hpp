// A 16-bit copy of a whole dense matrix. It is made during the first pass, gives Aᵀv quickly and to
// within a known error, and lends its columns to working sets.
#pragma once

#include "design/design.hpp"
#include "design/packing.hpp"

namespace boxenet {

class Shadow {
 public:
  // Copies `a`, and meanwhile does the work of Design::survey.
  template <class T>
  Shadow(View<const T> a, const Survey& survey, int threads);

  static double bytes(Index m, Index n) { return 2.0 * Slab<Short>::stride_for(m) * n; }
  double pass_cost() const { return 0.05 * bytes(m_, length(units_)); }

  // out = Aᵀv, each to within error()·|a_j|·|v|. If `wanted` is given, the others are left.
  void correlate(const double* v, double* out, int threads, const Indices* wanted = nullptr) const;
  double error() const;
  double column_error() const { return column_error_; }
  // What correlate() takes for the value of 1 in a column.
  double unit(Index j) const { return units_[j]; }

  std::unique_ptr<Columns> columns(int threads) const;
  // The upper triangle of AᵀA. Returns how far the columns that it stands for are from A's,
  // relative to their norms.
  double gram(const double* norms, Slab<double>& gram, int threads) const;

 private:
  Index m_;

  Slab<Short> packed_;
  std::vector<Short*> columns_;
  Reals units_;
  double column_error_ = 0;  // of the worst packed column, relative to its norm
};

}  // namespace boxenet
