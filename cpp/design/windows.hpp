// A sparse matrix in floats, for quick and rough products with AᵀA. It suits a matrix in which
// neighbouring lines have their entries near each other, such as a blur that varies, or one that is
// subsampled.
//
// The lanes of a vector hold neighbouring lines. At each step they take one entry each, from a
// window so narrow that two loads and a shuffle fetch all their factors. A gather took three times
// as long.
#pragma once

#include <functional>

#include "core/field.hpp"
#include "design/sparse.hpp"

namespace boxenet {

// The products of one vector with all columns of a matrix, or with all of its rows.
class WindowedLines {
 public:
  static constexpr Index kLanes = std::max<Index>(8, 2 * lanes::kWidth), kWindow = 2 * kLanes;

  using Source = std::function<SparseColumn(Index)>;

  // Takes each line times its scale. Gives up, and says so, once too many lanes have stood idle.
  bool pack(const Source& line, Index lines, Index entries, const Field& scales);
  Index steps() const { return length(tops_); }
  // Both vectors have kWindow spare entries, and those of v are finite.
  void multiply(const float* v, float* products, int threads) const;

 private:
  void pack_slice(std::array<SparseColumn, kLanes> lines, const double* scales);

  Indices starts_;                  // the first step of each kLanes lines
  std::vector<std::int32_t> tops_;  // where each step's window begins
  Slab<std::uint8_t> offsets_;
  Slab<float> values_;
};

class Windows {
 public:
  struct Scratch {
    std::vector<float> by_column, by_row;
  };

  // Whether most columns begin near their neighbours, as those of a convolution also do.
  static bool may_suit(const SparseDesign& design);
  // Whether most columns are compact. If the matrix may suit, it then nearly always does.
  static bool is_compact(const SparseDesign& design);
  // Of apply(), if no lane stands idle.
  static double least_cost(const SparseDesign& design);

  // `scales` are the reciprocals of the columns' norms.
  Windows(const SparseDesign& design, const double* norms, const double* scales);
  // Of apply(). It is infinite if the matrix does not suit.
  double cost() const { return cost_; }
  // p becomes -AᵀA·p, to about six digits. `size` is √Σ|a_j|²p_j², or more. Returns |A·p|².
  double apply(double* p, double size, Scratch& scratch) const;

 private:
  const SparseDesign& design_;
  const double* norms_;
  WindowedLines columns_, rows_;  // each column is divided by its norm
  double cost_ = kInfinity;
};

}  // namespace boxenet
