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

#include "core/kernels.hpp"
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
inline constexpr double kRounder = 6755399441055744.0;
inline std::uint64_t rounded_bits(double value) {
  const double shifted = value + kRounder;
  std::uint64_t bits;
  std::memcpy(&bits, &shifted, sizeof(bits));
  return bits;
}

template <class S>
S rounded(double value) {
  if constexpr (std::is_same_v<S, double>) return value;
  return static_cast<S>(rounded_bits(value));
}

// to[i] = (from[i] - mean)·scale, rounded. What does not fit in 16 bits is left arbitrary.
template <class T, class S>
EIGEN_ALWAYS_INLINE void round_entries(const T* from, Index count, double mean, double scale,
                                       S* to) {
  Index i = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
  // GCC takes 14 shuffles and masks for these four.
  for (; std::is_same_v<S, Short> && i + 16 <= count; i += 16) {
    const auto four = [&](Index k) {
      const lanes::Pack shifted = (lanes::Whole{}.load(from + i + k) - mean) * scale + kRounder;
      return _mm256_castpd_ps(_mm256_loadu_pd(shifted.data()));
    };
    const auto eight = [&](Index k) {
      return _mm256_castps_si256(_mm256_shuffle_ps(four(k), four(k + 4), 0x88));
    };
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + i),
                        _mm256_permutevar8x32_epi32(_mm256_packs_epi32(eight(0), eight(8)),
                                                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
#endif
  for (; i < count; ++i) to[i] = rounded<S>((from[i] - mean) * scale);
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
