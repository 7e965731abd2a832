// A matrix in compressed sparse columns, with duplicates and any order of rows allowed. Given a
// unit vector u it stands for (I - uuᵀ)·A, which is how an intercept leaves A sparse.
#pragma once

#include <cstdint>

#include "core/kernels.hpp"
#include "design/design.hpp"

namespace boxenet {

struct SparseColumn {
  const double* values;
  const std::int32_t* rows;
  Index count;
  double along;  // uᵀa_j, or 0 without u

  // Asks for about one column's entries, from this many beyond its first.
  void fetch(Index ahead = 0) const {
    for (Index k = 0; k < 32; k += 8) lanes::prefetch(values, ahead + k);
    for (Index k = 0; k < 32; k += 16) lanes::prefetch(rows, ahead + k);
  }

  // kWhole promises that the count is a multiple of four. V is a number or a vector of them.
  template <bool kWhole = false, class V = double>
  V dot(const V* v, const V& zero = 0) const {
    V sum[4] = {zero, zero, zero, zero};
    Index k = 0;
    for (; k + 4 <= count; k += 4) {
      for (Index i = 0; i < 4; ++i) sum[i] += values[k + i] * v[rows[k + i]];
    }
    for (; !kWhole && k < count; ++k) sum[0] += values[k] * v[rows[k]];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }

  template <bool kWhole = false, class V>
  void add(const std::decay_t<V> amount, V* v) const {
    Index k = 0;
    for (; k + 4 <= count; k += 4) {
      for (Index i = 0; i < 4; ++i) v[rows[k + i]] += amount * values[k + i];
    }
    for (; !kWhole && k < count; ++k) v[rows[k]] += amount * values[k];
  }

  // Sets v to 0 in this column's rows.
  void erase(double* v) const {
    for (Index k = 0; k < count; ++k) v[rows[k]] = 0;
  }
};

class SparseDesign final : public Design {
 public:
  // The caller has checked the structure. `direction` is u, or null.
  SparseDesign(const double* values, const std::int32_t* rows, const std::int64_t* starts, Index m,
               Index n, const double* direction = nullptr, int threads = 1);

  void survey(const Survey& survey) const override;
  void advance(const Move* moves, Index count) const override;
  std::unique_ptr<Columns> columns(Precision precision) const override;
  std::unique_ptr<Columns> special_columns() const override;
  void arrange(Indices& columns) const override;
  void column_gram(Precision precision, const double* norms, Slab<double>& gram) const override;
  void row_gram(const double* scales, Slab<double>& gram) const override;
  bool is_dense() const override { return false; }
  double pass_cost() const override { return 1.0 * starts_[n] + 8.0 * n + 0.5 * m; }

  SparseColumn column(Index j) const {
    const Index count = along_.empty() || !parallel_[j] ? starts_[j + 1] - starts_[j] : 0;
    return {values_ + starts_[j], rows_ + starts_[j], count, along_.empty() ? 0 : along_[j]};
  }

 private:
  template <bool kSquares>
  void correlate(const double* residual, double* correlation, double* squares) const;

  bool is_ordered(Index first, Index last) const;
  double centred_square(const SparseColumn& a, std::vector<double>& zeros) const;

  const double* values_;
  const std::int32_t* rows_;
  const std::int64_t* starts_;
  const double* direction_;
  std::vector<double> along_;
  std::vector<char> parallel_;  // to u, up to rounding: such a column reads as empty
};

}  // namespace boxenet
