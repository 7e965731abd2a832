// One column of a sparse matrix, where it lies.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/kernels.hpp"

namespace boxenet {

struct SparseColumn {
  const double* values;
  const std::int32_t* rows;
  Index count;
  double along;      // uᵀa_j, or 0 without u
  Index height = 0;  // m if it has an entry in each row, in order, so that it reads as dense

  // In scattered entries, of a read or an add.
  Index work() const { return height ? height / 4 : count; }

  // Asks for an entry, which may lie past the column's end.
  EIGEN_ALWAYS_INLINE void fetch_entry(Index k) const {
    lanes::prefetch(values, k);
    lanes::prefetch(rows, k);
  }
  // Asks for as much as a short column has.
  void fetch() const {
    for (Index k = 0; k < 32; k += 8) fetch_entry(k);
  }

  // Whether the rows rise, so that there are no duplicates.
  bool is_ordered() const {
    int falls = 0;
    for (Index k = 1; k < count; ++k) falls |= rows[k] <= rows[k - 1];
    return !falls;
  }

  // kWhole promises that the count is a multiple of four. V is a number or a vector of them.
  // `soon` may be a column to fetch meanwhile.
  template <bool kWhole = false, class V, class... Soon>
  EIGEN_ALWAYS_INLINE V dot(const V* v, const Soon... soon) const {
    if constexpr (!kWhole && std::is_same_v<V, double>) {
      if (height) return boxenet::dot(values, v, height);
    }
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
    if constexpr (!kWhole) {
      if (height) return add_line(values, amount, height, v);
    }
    Index k = 0;
    for (; k + 4 <= count; k += 4) {
      (soon.fetch_entry(k), ...);
      for (Index i = 0; i < 4; ++i) v[rows[k + i]] += amount * values[k + i];
    }
    for (; !kWhole && k < count; ++k) v[rows[k]] += amount * values[k];
  }

  // Whether it has entries, and is b moved up or down.
  bool is_shift_of(const SparseColumn& b) const {
    if (count != b.count || count == 0 || values[0] != b.values[0]) return false;
    const std::int32_t shift = rows[0] - b.rows[0];
    std::int32_t apart = 0;
    for (Index k = 0; k < count; ++k) apart |= (rows[k] - b.rows[k]) ^ shift;
    return apart == 0 && std::memcmp(values, b.values, count * sizeof(double)) == 0;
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

}  // namespace boxenet
