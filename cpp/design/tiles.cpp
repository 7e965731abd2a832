#include "design/tiles.hpp"

#include "core/kernels.hpp"
#include "core/threads.hpp"
#include "design/pairs.hpp"

namespace boxenet {
namespace {

// Threads are started for about a millisecond of work: this many products of doubles.
constexpr double kProductsForThreads = 2e7;

// A tile's sums stay in registers, and its wide side in the first-level cache.
constexpr Index kTall = 4, kWide = lanes::kFillsLine ? 6 : 3;
#ifdef __AVX512VNNI__
constexpr Index kShortDepth = 2 * kShortSpan;
#else
constexpr Index kShortDepth = kShortSpan;
#endif
template <class S>
constexpr Index kDepth = std::is_same_v<S, Short> ? kShortDepth : 512;

using Sums = Eigen::Array<double, kTall, 1>;

// What a tile asks the cache for as it goes: `pace` more bytes with each line of its own columns.
// Asking between the tiles took 7% longer.
struct Fetch {
  const void* from;
  Index pace;
  void operator()(Index line) const {
    lanes::prefetch(static_cast<const char*>(from), line * pace);
  }
};

#if BOXENET_PAIR_BITS == 512
// The four totals of four vectors. Compilers total each by itself, which took a fifth of a tile.
EIGEN_ALWAYS_INLINE Sums totals(const PairSums (&sum)[kTall]) {
  const auto pair = [](__m512i u, __m512i v) {
    return _mm512_add_epi32(_mm512_unpacklo_epi32(u, v), _mm512_unpackhi_epi32(u, v));
  };
  const __m512i u = pair(sum[0], sum[1]), v = pair(sum[2], sum[3]);
  const __m512i all = _mm512_add_epi32(_mm512_unpacklo_epi64(u, v), _mm512_unpackhi_epi64(u, v));
  const auto half = [](__m256i quarters) {
    return _mm256_cvtepi32_pd(
        _mm_add_epi32(_mm256_castsi256_si128(quarters), _mm256_extracti128_si256(quarters, 1)));
  };
  Sums out;
  _mm256_storeu_pd(out.data(), _mm256_add_pd(half(_mm512_castsi512_si256(all)),
                                             half(_mm512_extracti64x4_epi64(all, 1))));
  return out;
}
#elif BOXENET_PAIR_BITS == 256
EIGEN_ALWAYS_INLINE Sums totals(const PairSums (&sum)[kTall]) {
  const __m256i all =
      _mm256_hadd_epi32(_mm256_hadd_epi32(sum[0], sum[1]), _mm256_hadd_epi32(sum[2], sum[3]));
  Sums out;
  _mm256_storeu_pd(out.data(), _mm256_cvtepi32_pd(_mm_add_epi32(_mm256_castsi256_si128(all),
                                                                _mm256_extracti128_si256(all, 1))));
  return out;
}
#endif

template <std::size_t W, class F>
void tile(const Lines<Short, kTall> a, const Lines<Short, W> b, Index depth, F fetch, Sums* out) {
#if BOXENET_PAIR_BITS > 0
  PairSums sum[W][kTall] = {};
  for (Index d = 0, line = 0; d < depth; d += 32) {
    fetch(line++);
#pragma GCC unroll 2
    for (Index at = d; at < d + 32; at += 2 * kPairs) {
#pragma GCC unroll 24
      for (std::size_t k = 0; k < W * kTall; ++k) {
        sum[k / kTall][k % kTall] =
            add_pairs(sum[k / kTall][k % kTall], a[k % kTall] + at, b[k / kTall] + at);
      }
    }
  }
#pragma GCC unroll 6
  for (std::size_t j = 0; j < W; ++j) out[j] = totals(sum[j]);
#else
  for (Index line = 0; line < depth / 32; ++line) fetch(line);
  std::int32_t sum[W][kTall] = {};
  for (Index d = 0; d < depth / 32 * 32; ++d) {
    for (std::size_t j = 0; j < W; ++j) {
      for (Index i = 0; i < kTall; ++i) sum[j][i] += a[i][d] * b[j][d];
    }
  }
  for (std::size_t j = 0; j < W; ++j) std::copy_n(sum[j], kTall, out[j].data());
#endif
}

// Inlined, it finds too few registers for its pointers, and with AVX2 took a fifth longer.
EIGEN_DONT_INLINE void tile(const Lines<double, kTall> a, const Lines<double, kWide> b, Index depth,
                            Fetch fetch, Sums* out) {
  using namespace lanes;
  Pack sum[kWide][kTall];
  unrolled<kWide * kTall>([&](auto k) { sum[k / kTall][k % kTall] = Pack::Zero(); });
  for (Index d = 0; d < depth; d += kWidth) {
    fetch(d / 8);
    unrolled<kWide * kTall>([&](auto k) {
      sum[k / kTall][k % kTall] += Whole{}.load(a[k % kTall] + d) * Whole{}.load(b[k / kTall] + d);
    });
  }
  unrolled<kWide * kTall>(
      [&](auto k) { out[k / kTall][k % kTall] = sum[k / kTall][k % kTall].sum(); });
}

// Some rows of some columns. Places beyond the last column repeat it.
template <class S>
struct Slice {
  const S* const* columns;
  Index size, top, depth;
  const S* operator()(Index k) const { return columns[std::min(k, size - 1)] + top; }
};

// Adds the products of columns `begin` to `end` with the wide side that starts at column j.
template <class S>
void add_strip(const Slice<S> slice, Index begin, Index end, Index j, double* out, Index stride) {
  const auto wide = group_of<kWide>(j, slice);
  const Index width = std::min(kWide, slice.size - j);
  // Each column of the next wide side arrives over several tiles.
  const Index tiles = std::max<Index>(1, (end - begin) / kTall / kWide),
              pace = (64 + tiles - 1) / tiles, share = slice.depth / tiles;
  for (Index i = begin, coming = j + kWide, t = 0; i < end; i += kTall) {
    Sums sums[kWide];
    tile(group_of<kTall>(i, slice), wide, slice.depth, Fetch{slice(coming) + t * share, pace},
         sums);
    // A slab's columns are padded, so a whole tile fits.
    for (Index b = 0; b < width; ++b) Sums::Map(out + b * stride + i) += sums[b];
    if (++t == tiles) t = 0, ++coming;
  }
}

}  // namespace

// A block of columns stays in the second-level cache, even if another thread shares it.
template <class S>
void add_products(const S* const* columns, Index rows, Index first, Index size, Slab<double>& gram,
                  int threads) {
  constexpr Index kBlock = 96;
  for (Index top = 0; top < rows; top += kDepth<S>) {
    if (top > 0) check_interrupt();
    const Slice<S> slice{columns, size, top, std::min(kDepth<S>, padded<S>(rows) - top)};
    if (sizeof(S) / 16.0 * slice.depth * size * (size - first) < kProductsForThreads) threads = 1;
    parallel_for((size + kBlock - 1) / kBlock, threads, [&](Index block, int) {
      const Index begin = block * kBlock;
      for (Index j = std::max(first, begin); j < size; j += kWide) {
        add_strip(slice, begin, std::min({size, begin + kBlock, j + kWide}), j, gram.column(j),
                  gram.stride());
      }
    });
  }
}

void short_dots(const Short* const* columns, Index count, const Short* v, Index rows, double* out) {
  const Index depth = padded<Short>(rows);
  const auto column = [&](Index k) { return columns[std::min(k, count - 1)]; };
  for (Index k = 0; k < count; k += kTall) {
    // Once a column's first lines are asked for, the processor fetches the rest by itself.
    for (const Short* coming : group_of<kTall>(k + 2 * kTall, column)) {
      for (Index i = 0; i < std::min<Index>(depth, 512); i += 32) lanes::prefetch(coming + i);
    }
    Sums sums = Sums::Zero(), part;
    for (Index top = 0; top < depth; top += kDepth<Short>) {
      tile(
          group_of<kTall>(k, [&](Index j) { return column(j) + top; }), Lines<Short, 1>{v + top},
          std::min(kDepth<Short>, depth - top), [](Index) {}, &part);
      sums += part;
    }
    std::copy_n(sums.data(), std::min(kTall, count - k), out + k);
  }
}

template void add_products(const Short* const*, Index, Index, Index, Slab<double>&, int);
template void add_products(const double* const*, Index, Index, Index, Slab<double>&, int);

}  // namespace boxenet
