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

  // Asks for an entry, which may lie past the column's end.
  EIGEN_ALWAYS_INLINE void fetch_entry(Index k) const {
    lanes::prefetch(values, k);
    lanes::prefetch(rows, k);
  }
  // Asks for as much as a short column has.
  void fetch() const {
    for (Index k = 0; k < 32; k += 8) fetch_entry(k);
  }

  // kWhole promises that the count is a multiple of four. V is a number or a vector of them.
  // `soon` may be a column to fetch meanwhile.
  template <bool kWhole = false, class V, class... Soon>
  EIGEN_ALWAYS_INLINE V dot(const V* v, const Soon... soon) const {
    V sum[4];
    for (V& part : sum) part = 0;
    Index k = 0;
    for (; k + 4 <= count; k += 4) {
      (soon.fetch_entry(k), ...);
      for (Index i = 0; i < 4; ++i) sum[i] += values[k + i] * v[rows[k + i]];
    }
    for (; !kWhole && k < count; ++k) sum[0] += values[k] * v[rows[k]];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }

  template <bool kWhole = false, class V, class... Soon>
  EIGEN_ALWAYS_INLINE void add(const std::decay_t<V> amount, V* v, const Soon... soon) const {
    Index k = 0;
    for (; k + 4 <= count; k += 4) {
      (soon.fetch_entry(k), ...);
      for (Index i = 0; i < 4; ++i) v[rows[k + i]] += amount * values[k + i];
    }
    for (; !kWhole && k < count; ++k) v[rows[k]] += amount * values[k];
  }

  // Sets v to 0 in this column's rows.
  void erase(double* v) const {
    for (Index k = 0; k < count; ++k) v[rows[k]] = 0;
  }
};

// How many columns ahead to fetch, so that about 200 entries are on their way.
inline constexpr Index kLongestLead = 26;
inline Index fetching_lead(double mean_count) {
  return 1 + static_cast<Index>((kLongestLead - 1) / (1 + mean_count / 8));
}

class SparseDesign final : public Design {
 public:
  // The caller has checked the structure. `direction` is u, or null.
  SparseDesign(const double* values, const std::int32_t* rows, const std::int64_t* starts, Index m,
               Index n, const double* direction = nullptr, int threads = 1);

  void survey(const Survey& survey) const override;
  void advance(const Move* moves, Index count) const override;
  std::unique_ptr<Columns> columns(Precision precision) const override;
  std::unique_ptr<Columns> special_columns() const override;
  void arrange(Indices& columns) const;
  void column_gram(Precision precision, const double* norms, Slab<double>& gram) const override;
  void row_gram(const double* scales, Slab<double>& gram) const override;
  // v += amount·u
  void add_direction(double amount, double* v) const {
    if (amount != 0) add_line(direction_, amount, m, v);
  }
  bool is_centred() const { return direction_; }
  bool suits_skimming() const override { return !cancels_; }
  bool is_dense() const override { return false; }
  double pass_cost() const override { return 1.0 * starts_[n] + 8.0 * n + 0.5 * m; }

  SparseColumn column(Index j) const {
    const Index count = along_.empty() || !parallel_[j] ? starts_[j + 1] - starts_[j] : 0;
    return {values_ + starts_[j], rows_ + starts_[j], count, along_.empty() ? 0 : along_[j]};
  }

 private:
  template <bool kSquares>
  void correlate(const double* residual, double* correlation, double* squares) const;

  void correlate(const Indices& wanted, const double* residual, double* correlation) const;
  template <bool kSquares>
  double read(Index j, const double* v, double along, Index ahead, double* square) const;
  bool has_room(Index j) const;
  bool is_ordered(Index first, Index last) const;
  double centred_square(const SparseColumn& a, std::vector<double>& zeros) const;

  const double* values_;
  const std::int32_t* rows_;
  const std::int64_t* starts_;
  const double* direction_;
  std::vector<double> along_;
  std::vector<char> parallel_;  // to u, up to rounding: such a column reads as empty
  bool cancels_ = false;        // centring takes most of some other column away
};

}  // namespace boxenet
