#include "design/packing.hpp"

#include "core/kernels.hpp"
#include "core/threads.hpp"

namespace boxenet {
namespace {

// Threads are started for about a millisecond of work.
constexpr double kEntriesForThreads = 8e5;

template <std::size_t N, class S>
void store_rounded(const double (&entries)[N], double mean, double scale, S* to) {
#ifdef __AVX512VL__
  if constexpr (N == 8 && std::is_same_v<S, Short>) {
    const auto& e = entries;
    const __m512d scaled =
        _mm512_mul_pd(_mm512_sub_pd(_mm512_set_pd(e[7], e[6], e[5], e[4], e[3], e[2], e[1], e[0]),
                                    _mm512_set1_pd(mean)),
                      _mm512_set1_pd(scale));
    return _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                            _mm256_cvtepi32_epi16(_mm512_cvtpd_epi32(scaled)));
  }
#endif
  round_entries(entries, N, mean, scale, to);
}

// Eight rows at a time, so that each visit to a column converts and stores one vector.
template <class T, class S>
void gather_rows(View<const T> a, const Index* columns, const double* scales, Index count,
                 S* const* out, Index first) {
  in_groups(0, a.rows, [&](Index top, auto height) {
    const auto rows = group_of<height()>(top, [&](Index i) { return a.data + i * a.stride; });
    for (Index k = 0; k < count; ++k) {
      const Index j = columns ? columns[k] : k;
      for (const T* row : rows) lanes::prefetch(row + j, 8 * a.stride);
      const double scale = scales ? scales[k] : 1;
      double entries[height()];
      for (std::size_t i = 0; i < height(); ++i) entries[i] = rows[i][j];
      store_rounded(entries, a.mean(j), scale, out[k] + first + top);
    }
  });
}

}  // namespace

template <class T, class S>
void gather(View<const T> a, const Index* columns, const double* scales, Index count, S* const* out,
            int threads) {
  if (1.0 * a.rows * count < kEntriesForThreads) threads = 1;
  if (a.transposed) {
    constexpr Index kBand = 128;
    parallel_for((a.rows + kBand - 1) / kBand, threads, [&](Index band, int) {
      const Index top = band * kBand;
      gather_rows(a.block(top, 0, std::min(kBand, a.rows - top), a.columns), columns, scales, count,
                  out, top);
    });
  } else {
    constexpr Index kGroup = 32;
    parallel_for((count + kGroup - 1) / kGroup, threads, [&](Index group, int) {
      for (Index k = group * kGroup; k < std::min(count, (group + 1) * kGroup); ++k) {
        const Index j = columns ? columns[k] : k;
        round_entries(&a(0, j), a.rows, a.mean(j), scales ? scales[k] : 1, out[k]);
      }
    });
  }
  for (Index k = 0; k < count; ++k) std::fill(out[k] + a.rows, out[k] + padded<S>(a.rows), S{0});
}

template void gather(View<const float>, const Index*, const double*, Index, Short* const*, int);
template void gather(View<const float>, const Index*, const double*, Index, double* const*, int);
template void gather(View<const double>, const Index*, const double*, Index, Short* const*, int);
template void gather(View<const double>, const Index*, const double*, Index, double* const*, int);

}  // namespace boxenet
