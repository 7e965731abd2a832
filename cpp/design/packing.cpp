#include "design/packing.hpp"

#include <cstring>

#include "core/kernels.hpp"
#include "core/threads.hpp"

namespace boxenet {
namespace {

// Threads are started for about a millisecond of work: this many entries, or products of doubles.
constexpr double kEntriesForThreads = 8e5, kProductsForThreads = 2e7;

template <class S>
S rounded(double value) {
  if constexpr (std::is_same_v<S, double>) return value;
  // Adding 1.5·2⁵² leaves the nearest integer in the low bits.
  const double shifted = value + 6755399441055744.0;
  std::int64_t bits;
  std::memcpy(&bits, &shifted, sizeof(bits));
  return static_cast<S>(bits);
}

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
  for (std::size_t i = 0; i < N; ++i) to[i] = rounded<S>((entries[i] - mean) * scale);
}

// Eight rows at a time, so that each visit to a column converts and stores one vector.
template <class T, class S>
void gather_rows(View<const T> a, const Index* columns, const double* scales, Index count, S* out,
                 Index stride) {
  in_groups(0, a.rows, [&](Index top, auto height) {
    const auto rows = group_of<height()>(top, [&](Index i) { return a.data + i * a.stride; });
    const Index ahead = top + 16 <= a.rows ? 8 * a.stride : 0;
    for (Index k = 0; k < count; ++k) {
      const Index j = columns ? columns[k] : k;
      lanes::prefetch(rows[k % height()] + j + ahead);
      const double scale = scales ? scales[k] : 1;
      double entries[height()];
      for (std::size_t i = 0; i < height(); ++i) entries[i] = rows[i][j];
      store_rounded(entries, a.mean(j), scale, out + k * stride + top);
    }
  });
}

// A tile's sums stay in registers.
constexpr Index kTall = 4, kWide = lanes::kWidth == 8 ? 6 : 3;
using Sums = double[kWide][kTall];

void tile(const Lines<Short, kTall> a, const Lines<Short, kWide> b, Index depth, Sums& out) {
  std::int32_t sum[kWide][kTall] = {};
  for (Index d = 0; d < depth / 32 * 32; ++d) {
    for (Index j = 0; j < kWide; ++j) {
      for (Index i = 0; i < kTall; ++i) sum[j][i] += a[i][d] * b[j][d];
    }
  }
  for (Index j = 0; j < kWide; ++j) std::copy_n(sum[j], kTall, out[j]);
}

void tile(const Lines<double, kTall> a, const Lines<double, kWide> b, Index depth, Sums& out) {
  using namespace lanes;
  Pack sum[kWide][kTall];
  unrolled<kWide * kTall>([&](auto k) { sum[k / kTall][k % kTall] = Pack::Zero(); });
  for (Index d = 0; d < depth; d += kWidth) {
    unrolled<kWide * kTall>([&](auto k) {
      sum[k / kTall][k % kTall] += Whole{}.load(a[k % kTall] + d) * Whole{}.load(b[k / kTall] + d);
    });
  }
  unrolled<kWide * kTall>(
      [&](auto k) { out[k / kTall][k % kTall] = sum[k / kTall][k % kTall].sum(); });
}

}  // namespace

template <class T, class S>
void gather(View<const T> a, const Index* columns, const double* scales, Index count, Slab<S>& out,
            Index first, int threads) {
  if (1.0 * a.rows * count < kEntriesForThreads) threads = 1;
  if (a.transposed) {
    constexpr Index kBand = 128;
    parallel_for((a.rows + kBand - 1) / kBand, threads, [&](Index band, int) {
      const Index top = band * kBand;
      gather_rows(a.block(top, 0, std::min(kBand, a.rows - top), a.columns), columns, scales, count,
                  out.column(first) + top, out.stride());
    });
  } else {
    constexpr Index kGroup = 32;
    parallel_for((count + kGroup - 1) / kGroup, threads, [&](Index group, int) {
      for (Index k = group * kGroup; k < std::min(count, (group + 1) * kGroup); ++k) {
        const Index j = columns ? columns[k] : k;
        const T* from = &a(0, j);
        const double mean = a.mean(j), scale = scales ? scales[k] : 1;
        std::transform(from, from + a.rows, out.column(first + k),
                       [=](T entry) { return rounded<S>((entry - mean) * scale); });
      }
    });
  }
  clear_padding(out, a.rows, first, count);
}

// A tile's wide side stays in the first-level cache, and a block of columns in the second.
template <class S>
void add_products(const Slab<S>& packed, Index rows, Index first, Index size, Slab<double>& gram,
                  int threads) {
  constexpr Index kDepth = 4096 / sizeof(S), kBlock = 128, kLine = 64 / sizeof(S);
  if (sizeof(S) / 16.0 * rows * size * (size - first) < kProductsForThreads) threads = 1;
  parallel_for((size + kBlock - 1) / kBlock, threads, [&](Index block, int) {
    const Index begin = block * kBlock, end = std::min(size, begin + kBlock);
    for (Index top = 0; top < rows; top += kDepth) {
      const Index depth = std::min(kDepth, padded<S>(rows) - top);
      const auto line = [&](Index k) { return packed.column(std::min(k, size - 1)) + top; };
      for (Index j = std::max(first, begin); j < size; j += kWide) {
        const auto wide = group_of<kWide>(j, line);
        for (Index i = begin; i < std::min(end, j + kWide); i += kTall) {
          // The next wide side arrives a little with each tile.
          for (Index at = (i - begin) / kTall * kLine; at < depth; at += kBlock / kTall * kLine) {
            for (Index b = 0; b < kWide; ++b) lanes::prefetch(line(j + kWide + b) + at);
          }
          Sums sums;
          tile(group_of<kTall>(i, line), wide, depth, sums);
          for (Index b = 0; b < std::min(kWide, size - j); ++b) {
            // A slab's columns are padded, so a whole tile fits.
            Eigen::Array<double, kTall, 1>::Map(&gram(i, j + b)) +=
                Eigen::Array<double, kTall, 1>::Map(sums[b]);
          }
        }
      }
      if (top > 0) check_interrupt();
    }
  });
}

template void gather(View<const float>, const Index*, const double*, Index, Slab<Short>&, Index,
                     int);
template void gather(View<const float>, const Index*, const double*, Index, Slab<double>&, Index,
                     int);
template void gather(View<const double>, const Index*, const double*, Index, Slab<Short>&, Index,
                     int);
template void gather(View<const double>, const Index*, const double*, Index, Slab<double>&, Index,
                     int);
template void add_products(const Slab<Short>&, Index, Index, Index, Slab<double>&, int);
template void add_products(const Slab<double>&, Index, Index, Index, Slab<double>&, int);

}  // namespace boxenet
