// The Gram matrix of a row-major matrix with few columns. Its rows are multiplied where they lie,
// which for 64 × 32 took a quarter of the time of packing them.
#pragma once

#include "core/kernels.hpp"
#include "design/tiles.hpp"

namespace boxenet {

template <class T>
class NarrowGram {
 public:
  // What lies `next` entries further on, or else the next band, is fetched evenly over the work.
  NarrowGram(View<const T> a, Index next, Slab<double>& gram)
      : a_(a), ahead_(next ? next : kBand * a.stride), gram_(gram) {
    const Index blocks = (a.columns + kWide - 1) / kWide;
    pace_ = a.stride * 2 * lanes::kWidth / (blocks * (blocks + 1) * kWide) + 1;
  }

  void run() {
    const Index n = a_.columns;
    gram_.reserve(n, n + kWide);
    clear_products(0, n + kWide, gram_);
    for (Index top = 0; top < a_.rows; top += kBand) {
      fetched_ = top * a_.stride + ahead_;
      for (Index j = 0; j < n; j += kWide) {
        n - j > kWide / 2 ? add_strip<kWide>(top, j) : add_strip<kWide / 2>(top, j);
      }
    }
  }

 private:
  // A band of rows stays in the first-level cache, and a tile's sums in registers.
  static constexpr Index kBand = 96, kWide = 8, kPacks = lanes::kFillsLine ? 2 : 1;

  template <Index kCount>
  void add_strip(Index top, Index j) {
    const Index end = std::min(a_.columns, j + kCount);
    Index i = 0;
    for (; kPacks > 1 && i + kPacks * lanes::kWidth <= end; i += kPacks * lanes::kWidth)
      add_tile<kPacks, kCount>(top, i, j, lanes::Whole{});
    lanes::each(i, end, [&](Index at, auto io) { add_tile<1, kCount>(top, at, j, io); });
  }

  template <Index kTall, Index kCount, class Io>
  [[gnu::flatten]] void add_tile(Index top, Index i, Index j, Io io) {
    using namespace lanes;
    const auto at = group_of<kCount>(j, [&](Index k) { return std::min(k, a_.columns - 1); });
    const auto place = [&](Index k) { return &gram_(i + k % kTall * kWidth, j + k / kTall); };
    Pack sum[kCount * kTall];
    unrolled<kCount * kTall>([&](auto k) { sum[k] = io.load(place(k)); });
    Index fetched = fetched_;
    for (Index r = top; r < std::min(top + kBand, a_.rows); ++r) {
      const T* row = a_.data + r * a_.stride;
      unrolled<kTall>([&](auto) { prefetch(a_.data, fetched += pace_); });
      unrolled<kCount * kTall>([&](auto k) {
        sum[k] += io.load(row + i + k % kTall * kWidth) * double{row[at[k / kTall]]};
      });
    }
    fetched_ = fetched;
    unrolled<kCount * kTall>([&](auto k) { io.store(sum[k], place(k)); });
  }

  const View<const T> a_;
  const Index ahead_;
  Index pace_, fetched_ = 0;
  Slab<double>& gram_;
};

}  // namespace boxenet
