// Trains of sparse columns, in which each is the one before it moved down by a row, as in a
// convolution. A pass reads only a train's first column, and runs its vectors along the train.
#pragma once

#include "design/sparse_column.hpp"

namespace boxenet {

class SparseDesign;

class Trains {
 public:
  // A shorter train is as quick to read column by column.
  static constexpr Index kShortest = 4;

  // It finds none unless a sample shows that they hold most columns.
  void find(const SparseDesign& design);

  bool is_empty() const { return heads_.empty(); }
  // The first column of j's train, and the one after its last.
  Index head(Index j) const { return is_empty() ? j : heads_[j]; }
  Index end(Index j) const { return is_empty() ? j + 1 : ends_[heads_[j]]; }
  // Of a product with A or with Aᵀ. It is infinite if there are no trains.
  double product_cost() const { return product_cost_; }

  // With B for `a` and its next count - 1 shifts: products = Bᵀ·v, and v -= B·step.
  static void correlate(const SparseColumn& a, Index count, const double* v, double* products);
  static void subtract(const SparseColumn& a, Index count, const double* step, double* v);

 private:
  std::vector<std::int32_t> heads_, ends_;
  double product_cost_ = kInfinity;
};

}  // namespace boxenet
