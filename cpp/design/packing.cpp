#include "design/packing.hpp"

#include <cstring>

#include "core/kernels.hpp"
#include "core/threads.hpp"

namespace boxenet {
namespace {

// Threads are started for no fewer entries, or products, than these.
constexpr double kEntriesForThreads = 4e5, kProductsForThreads = 2e7;

template <class S>
Index padded(Index rows) {
  constexpr Index kLine = 64 / sizeof(S);
  return (rows + kLine - 1) / kLine * kLine;
}

template <class S>
S rounded(double value) {
  if constexpr (std::is_same_v<S, double>) return value;
  return static_cast<S>(static_cast<std::int32_t>(value + 32768.5) - 32768);
}

// Eight rows at a time are converted where they lie contiguous, and then interleaved.
template <class T, class S>
void gather_rows(View<const T> a, const Index* columns, const double* scales, Index count, S* out,
                 Index stride) {
  constexpr Index kRows = 8, kChunk = 512 / sizeof(S);
  alignas(64) S lines[kRows][kChunk], woven[kChunk][kRows];
  for (Index top = 0; top < a.rows; top += kRows) {
    for (Index left = 0; left < count; left += kChunk) {
      const Index width = std::min(kChunk, count - left);
      for (Index i = 0; i < kRows; ++i) {
        if (top + i >= a.rows) {
          std::fill_n(lines[i], width, S{0});
          continue;
        }
        const T* row = &a(top + i, 0);
        for (Index k = 0, j = left; k < width; ++k, ++j) {
          lines[i][k] = rounded<S>(row[columns ? columns[j] : j] * (scales ? scales[j] : 1));
        }
      }
      for (Index k = 0; k < width; ++k) {
        for (Index i = 0; i < kRows; ++i) woven[k][i] = lines[i][k];
      }
      for (Index k = 0; k < width; ++k) {
        std::memcpy(out + (left + k) * stride + top, woven[k], sizeof(woven[k]));
      }
    }
  }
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
        const T* from = &a(0, columns ? columns[k] : k);
        const double scale = scales ? scales[k] : 1;
        std::transform(from, from + a.rows, out.column(first + k),
                       [=](T entry) { return rounded<S>(entry * scale); });
      }
    });
  }
  for (Index k = first; k < first + count; ++k) {
    std::fill(out.column(k) + a.rows, out.column(k) + padded<S>(a.rows), S{0});
  }
}

// A tile's wide side stays in the first-level cache, and a block of columns in the second.
template <class S>
void add_products(const Slab<S>& packed, Index rows, Index first, Index size, Slab<double>& gram,
                  int threads) {
  constexpr Index kDepth = 4096 / sizeof(S), kBlock = 120;
  if (0.5 * rows * size * (size - first) < kProductsForThreads) threads = 1;
  parallel_for((size + kBlock - 1) / kBlock, threads, [&](Index block, int) {
    const Index begin = block * kBlock, end = std::min(size, begin + kBlock);
    for (Index top = 0; top < rows; top += kDepth) {
      const Index depth = std::min(kDepth, padded<S>(rows) - top);
      const auto line = [&](Index k) { return packed.column(std::min(k, size - 1)) + top; };
      for (Index j = std::max(first, begin); j < size; j += kWide) {
        const auto wide = group_of<kWide>(j, line);
        for (Index i = begin; i < std::min(end, j + kWide); i += kTall) {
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
