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

template <class T, class S>
class PackedColumns final : public Columns {
 public:
  PackedColumns(View<const T> a, int threads) : a_(a), threads_(threads) {}

  Index image_size() const override { return a_.rows; }
  // Sweeps go through the slots in order, so the next column is fetched meanwhile.
  void add(Index slot, double amount, double* image) const override {
    const S *column = packed_.column(slot),
            *next = packed_.column(std::min(slot + 1, length(units_) - 1));
    amount *= units_[slot];
    lanes::each(0, a_.rows, [&](Index at, auto io) {
      lanes::prefetch(next + at);
      io.store(io.load(image + at) + amount * lanes::Whole{}.load(column + at), image + at);
    });
  }
  double read(Index slot, const double* image) const override {
    return units_[slot] * dot(packed_.column(slot), image, a_.rows);
  }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, a_.rows);
  }
  double column_cost() const override { return 25 + a_.rows * (0.15 + 0.04 * sizeof(S)); }
  double product_cost() const override { return 2 + a_.rows * 0.004 * sizeof(S); }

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

  void remove(Index slot) override {
    const Index last = length(units_) - 1;
    if (slot != last)
      std::memcpy(packed_.column(slot), packed_.column(last), packed_.stride() * sizeof(S));
    units_[slot] = units_[last];
    units_.pop_back();
  }

  void products(Index first, Slab<double>& gram) const override {
    clear_products(first, length(units_), gram);
    add_products(packed_, a_.rows, first, length(units_), gram, threads_);
    rescale_products(first, length(units_), units_.data(), gram);
  }

 private:
  View<const T> a_;
  int threads_;
  Slab<S> packed_;
  std::vector<double> units_;  // the true value of 1 in each packed column
};

}  // namespace boxenet
