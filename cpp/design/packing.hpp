// Columns of a dense matrix copied side by side, and their inner products.
//
// A copy in 16-bit integers, with each column scaled to the norm kShortNorm, gives every cosine to
// about 1e-5, and no inner product can overflow 32 bits. It is a quarter of the bytes to read, and
// its products took a fifth of the time of OpenBLAS's in doubles. It only ever steers the solver:
// residuals and certificates come from the caller's own numbers.
#pragma once

#include <cstdint>

#include "core/slab.hpp"
#include "design/view.hpp"

namespace boxenet {

using Short = std::int16_t;
inline constexpr double kShortNorm = 32000;

// Beyond this many rows, rounding could add enough to a norm to overflow.
inline constexpr Index kMostShortRows = 1 << 28;

// Packed columns are read in whole cache lines.
template <class S>
Index padded(Index rows) {
  constexpr Index kLine = 64 / sizeof(S);
  return (rows + kLine - 1) / kLine * kLine;
}

template <class S>
void clear_padding(Slab<S>& packed, Index rows, Index first, Index count) {
  for (Index k = first; k < first + count; ++k) {
    std::fill(packed.column(k) + rows, packed.column(k) + padded<S>(rows), S{0});
  }
}

// Column `first + k` of `out` becomes a(·, columns[k]), less its mean, times scales[k], with zeros
// up to the end of its last cache line. Null `columns` means all of them, and null `scales`
// means 1.
template <class T, class S>
void gather(View<const T> a, const Index* columns, const double* scales, Index count, Slab<S>& out,
            Index first, int threads);

// Adds the inner product of columns i and j to gram(i, j), for first ≤ j < size and i ≤ j. A few
// entries below the diagonal change too.
template <class S>
void add_products(const Slab<S>& packed, Index rows, Index first, Index size, Slab<double>& gram,
                  int threads);

}  // namespace boxenet
