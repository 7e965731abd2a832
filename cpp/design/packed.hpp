// Columns of a dense matrix of T, copied side by side as S.
#pragma once

#include <cstring>
#include <numeric>

#include "core/kernels.hpp"
#include "design/design.hpp"
#include "design/packing.hpp"

namespace boxenet {

// What a column of this norm is multiplied by when it is packed.
template <class S>
double packing_scale(double norm) {
  return std::is_same_v<S, double> ? 1 : norm > 0 ? kShortNorm / norm : 0;
}

inline void clear_products(Index first, Index size, Slab<double>& gram) {
  std::fill_n(gram.column(first), gram.stride() * (size - first), 0.0);
}

inline void rescale_products(Index first, Index size, const double* units, Slab<double>& gram) {
  for (Index j = first; j < size; ++j) {
    double* column = gram.column(j);
    for (Index i = 0; i <= j; ++i) column[i] *= units[i] * units[j];
  }
}

template <class S>
class Packed : public Columns {
 public:
  Packed(Index rows, int threads) : rows_(rows), threads_(threads) {}

  const S* column(Index slot) const { return packed_.column(slot); }
  const S* column_after(Index slot) const { return column(std::min(slot + 1, length(units_) - 1)); }
  double unit(Index slot) const { return units_[slot]; }

  Index image_size() const override { return rows_; }
  void add(Index slot, double amount, double* image) const override {
    add_lines<false, true>(Lines<S, 1>{column(slot)}, {amount * units_[slot]}, rows_, image,
                           nullptr, column_after(slot) - column(slot));
  }
  double read(Index slot, const double* image) const override {
    return units_[slot] * dot(packed_.column(slot), image, rows_);
  }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, rows_);
  }
  double column_cost() const override { return 25 + rows_ * (0.08 + 0.05 * sizeof(S)); }
  double product_cost() const override { return 2 + rows_ * 0.004 * sizeof(S); }

  void remove(Index slot) override {
    const Index last = length(units_) - 1;
    if (slot != last)
      std::memcpy(packed_.column(slot), packed_.column(last), packed_.stride() * sizeof(S));
    units_[slot] = units_[last];
    units_.pop_back();
  }

  void products(Index first, Slab<double>& gram) const override {
    clear_products(first, length(units_), gram);
    add_products(packed_, rows_, first, length(units_), gram, threads_);
    rescale_products(first, length(units_), units_.data(), gram);
  }

 protected:
  Index rows_;
  int threads_;
  Slab<S> packed_;
  std::vector<double> units_;  // the true value of 1 in each packed column
};

template <class T, class S>
class PackedColumns final : public Packed<S> {
 public:
  PackedColumns(View<const T> a, int threads) : Packed<S>(a.rows, threads), a_(a) {}

  void append(const Indices& columns, const double* all_norms) override {
    const Index first = length(units_), count = length(columns);
    // Untouched pages cost nothing, and spare a copy when the set grows.
    packed_.reserve(a_.rows, first ? first + count : std::min(a_.columns, 8 * count),
                    packed_.stride(), first);
    for (Index j : columns) units_.push_back(packing_scale<S>(all_norms[j]));
    gather(a_, columns.data(), &units_[first], count, packed_, first, threads_);
    if constexpr (std::is_same_v<S, Short>) {
      // Rounding biases the length of a column whose entries are alike, such as ±1.
      for (Index k = 0; k < count; ++k) {
        const S* column = packed_.column(first + k);
        const double square = std::inner_product(column, column + a_.rows, column, std::int32_t{0});
        units_[first + k] = all_norms[columns[k]] / std::sqrt(std::max(square, 1.0));
      }
    }
  }

 private:
  using Packed<S>::threads_, Packed<S>::packed_, Packed<S>::units_;
  View<const T> a_;
};

}  // namespace boxenet
