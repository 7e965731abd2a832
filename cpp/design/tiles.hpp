// Inner products of packed columns.
#pragma once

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
