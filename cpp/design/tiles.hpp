// Inner products of packed columns.
#pragma once

#include "core/threads.hpp"
#include "design/packing.hpp"

namespace boxenet {

// Adds the inner product of columns i and j to gram(i, j), for first ≤ j < size and i ≤ j. A few
// entries below the diagonal change too.
template <class S>
void add_products(const S* const* columns, Index rows, Index first, Index size, Slab<double>& gram,
                  int threads);

// out[k] = columns[k]·v
void short_dots(const Short* const* columns, Index count, const Short* v, Index rows, double* out);

inline void clear_products(Index first, Index size, Slab<double>& gram) {
  std::fill_n(gram.column(first), gram.stride() * (size - first), 0.0);
}

// The Gram matrix of `size` lines, packed one band at a time by pack(first, count, lines).
template <class S, class Pack>
void banded_gram(Index depth, Index size, Pack&& pack, Slab<double>& gram, int threads) {
  const Index height = std::min<Index>(depth, 4096 / sizeof(S));
  Slab<S> buffer(height, size);
  const std::vector<S*> lines = columns_of(buffer, size);
  gram.reserve(size, size);
  clear_products(0, size, gram);
  for (Index top = 0; top < depth; top += height) {
    if (top > 0) check_interrupt();
    const Index count = std::min(height, depth - top);
    pack(top, count, lines.data());
    add_products<S>(lines.data(), count, 0, size, gram, threads);
  }
}

inline void rescale_products(Index first, Index size, const double* units, Slab<double>& gram) {
  for (Index j = first; j < size; ++j) {
    double* column = gram.column(j);
    for (Index i = 0; i <= j; ++i) column[i] *= units[i] * units[j];
  }
}

// The value of 1 in a packed column. Rounding biases the length of a column whose entries are
// alike, such as ±1, so the unit is the one that restores its norm.
inline double restoring_unit(double norm, double packed_square) {
  return norm / std::sqrt(std::max(packed_square, 1.0));
}

// Turns the products of 16-bit columns into those of the columns that they stand for, and returns
// their units.
inline Reals restore_products(const double* norms, Index size, Slab<double>& gram) {
  Reals units(size);
  for (Index j = 0; j < size; ++j) units[j] = restoring_unit(norms[j], gram(j, j));
  rescale_products(0, size, units.data(), gram);
  return units;
}

}  // namespace boxenet
