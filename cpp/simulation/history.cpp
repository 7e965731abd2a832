#include "simulation/history.hpp"

#include <numeric>

#include "core/threads.hpp"

namespace boxenet {
namespace {

constexpr Index kTilesPerPoll = 256;

// Up to this many tiles stay near the core between passes, and prefetching only costs.
constexpr Index kTilesInCache = 2000;

inline void prefetch([[maybe_unused]] const History::Tile& tile) {
#ifdef __GNUC__
#pragma GCC unroll 24
  for (std::size_t byte = 0; byte < sizeof tile; byte += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(&tile) + byte, 0, 2);
  }
#endif
}

}  // namespace

History::History(Index length, MemoryGuard guard)
    : length_(length), tiles_((length + kTile - 1) / kTile), guard_(std::move(guard)) {}

double History::bytes() const {
  return static_cast<double>(slabs_.size() * sizeof(Tile)) * kSlab * tiles_;
}

void History::combine(Index tile, const Vector& of_w, const Vector& of_g, double* sum) const {
  std::fill_n(sum, kTile, 0.0);
  const Index count = boxenet::length(of_w);
  // Four pairs at a time, to load and store the sum less often. They share a slab.
  for (Index j = 0; j < count; j += 4) {
    const Tile* pairs[4];
    double a[4], b[4];
    for (Index k = 0; k < 4; ++k) {
      const bool real = j + k < count;
      pairs[k] = find(real ? j + k : j, tile);
      a[k] = real ? of_w[j + k] : 0;
      b[k] = real && !of_g.empty() ? of_g[j + k] : 0;
    }
#pragma omp simd
    for (Index i = 0; i < kTile; ++i) {
      double total = sum[i];
      for (Index k = 0; k < 4; ++k) total = total + a[k] * pairs[k]->w[i] + b[k] * pairs[k]->g[i];
      sum[i] = total;
    }
  }
}

void History::measure(Index tile) {
  const Tile& draft = at(size_, tile);
  alignas(64) double g[kTile];
  std::copy_n(draft.g, kTile, g);
  for (Index j = 0; j <= size_; ++j) {
    const Tile &pair = at(j, tile), &next = at(j, std::min(tile + 1, tiles_ - 1));
    // This tile is in cache by now, so memory would stand idle.
    if (tiles_ * size_ > kTilesInCache) prefetch(next);
    Sums& sums = sums_[j];
#pragma omp simd
    for (Index lane = 0; lane < kLanes; ++lane) {
      double w_w = sums.w_w[lane], g_w = sums.g_w[lane], w_g = sums.w_g[lane];
      for (Index row = 0; row < kTile / kLanes; ++row) {
        const Index i = row * kLanes + lane;
        w_w += pair.w[i] * draft.w[i];
        g_w += pair.g[i] * draft.w[i];
        w_g += pair.w[i] * g[i];
      }
      sums.w_w[lane] = w_w, sums.g_w[lane] = g_w, sums.w_g[lane] = w_g;
    }
  }
}

const History::Overlaps& History::sweep(const Vector& of_w, const Vector& of_g,
                                        const Writer& write) {
  if (size_ == kSlab * boxenet::length(slabs_)) {
    guard_(static_cast<double>(sizeof(Tile)) * kSlab * tiles_, bytes());
    slabs_.emplace_back(kSlab * tiles_);
  }
  sums_.assign(size_ + 1, Sums{});
  for (Index tile = 0; tile < tiles_; ++tile) {
    if (tile % kTilesPerPoll == 0) check_interrupt();
    const Index first = tile * kTile, count = std::min(kTile, length_ - first);
    alignas(64) double sum[kTile];
    combine(tile, of_w, of_g, sum);
    Tile& draft = *find(size_, tile);
    write(first, count, sum, draft);
    std::fill(draft.w + count, draft.w + kTile, 0.0);
    std::fill(draft.g + count, draft.g + kTile, 0.f);
    measure(tile);
  }

  const auto add_lanes = [&](double (Sums::*lanes)[kLanes], Vector& out) {
    out.resize(size_ + 1);
    for (Index j = 0; j <= size_; ++j) {
      out[j] = std::accumulate(sums_[j].*lanes, sums_[j].*lanes + kLanes, 0.0);
    }
  };
  add_lanes(&Sums::w_w, overlaps_.w_w);
  add_lanes(&Sums::g_w, overlaps_.g_w);
  add_lanes(&Sums::w_g, overlaps_.w_g);
  return overlaps_;
}

}  // namespace boxenet
