// Columns of a dense matrix copied side by side, in doubles or in 16-bit integers.
//
// In 16 bits, a column is scaled so that no band of its rows has a norm above kShortNorm. That
// gives every cosine to about 1e-5, and no inner product over two bands can overflow 32 bits. It is
// a quarter of the bytes to read, and its products took a fifth of the time of OpenBLAS's in
// doubles. It steers the solver, and enters a certificate only with a bound on its error.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/slab.hpp"
#include "design/view.hpp"

namespace boxenet {

using Short = std::int16_t;
inline constexpr double kShortNorm = 32000;

// Each span of rows holds two bands: the first halves of its cache lines, and the second halves.
// So each half of a 512-bit sum can take in two spans.
inline constexpr Index kShortSpan = 1024, kShortBand = kShortSpan / 2;

// What a column is multiplied by when it is packed, if no band's norm is above `norm`.
template <class S>
double packing_scale(double norm) {
  return std::is_same_v<S, double> ? 1 : norm > 0 ? kShortNorm / norm : 0;
}

// The most that rounding adds to the norm of a packed column.
inline double rounding_norm(Index rows) { return 0.501 * std::sqrt(rows); }

// Adding 1.5·2⁵² leaves the nearest integer in the low bits.
inline std::uint64_t rounded_bits(double value) {
  const double shifted = value + 6755399441055744.0;
  std::uint64_t bits;
  std::memcpy(&bits, &shifted, sizeof(bits));
  return bits;
}

template <class S>
S rounded(double value) {
  if constexpr (std::is_same_v<S, double>) return value;
  return static_cast<S>(rounded_bits(value));
}

// Packed columns are read in whole cache lines.
template <class S>
Index padded(Index rows) {
  constexpr Index kLine = 64 / sizeof(S);
  return (rows + kLine - 1) / kLine * kLine;
}

template <class S>
std::vector<S*> columns_of(Slab<S>& slab, Index count) {
  std::vector<S*> columns(count);
  for (Index k = 0; k < count; ++k) columns[k] = slab.column(k);
  return columns;
}

// out[k] becomes a(·, columns[k]), less its mean, times scales[k], with zeros up to the end of its
// last cache line. Null `columns` means all of them, and null `scales` means 1.
template <class T, class S>
void gather(View<const T> a, const Index* columns, const double* scales, Index count, S* const* out,
            int threads);

}  // namespace boxenet
