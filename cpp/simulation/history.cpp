#include "simulation/history.hpp"

#include "core/threads.hpp"

namespace boxenet {
namespace {

constexpr Index kTilesPerPoll = 256;

// One huge page. Faulting in small pages cost two threads 8% of their time at n = 4000.
constexpr Index kLeastSlab = 2 << 20;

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
  return static_cast<double>(groups_.size() * sizeof(Tile)) * kGroup * tiles_;
}

void History::grow() {
  const Index group = kGroup * tiles_ * Index{sizeof(Tile)};
  const Index size = tiles_ == 1 ? group : std::max(group, kLeastSlab);
  guard_(static_cast<double>(size), bytes());
  std::byte* start = slabs_.emplace_back(size, 1).column(0);
  for (Index offset = 0; offset + group <= size; offset += group) {
    groups_.push_back(reinterpret_cast<Tile*>(start + offset));
  }
}

void History::combine(Index tile, const Reals& of_w, const Reals& of_g, double* sum) const {
  std::fill_n(sum, kTile, 0.0);
  add_combination(
      boxenet::length(of_w), [&](Index j) { return +at(j, tile).w; },
      [&](Index j) { return of_w[j]; }, kTile, sum);
  add_combination(
      boxenet::length(of_g), [&](Index j) { return +at(j, tile).g; },
      [&](Index j) { return of_g[j]; }, kTile, sum);
}

void History::measure(Index tile) {
  const Tile& draft = at(size_, tile);
  alignas(64) double g[kTile];
  std::copy_n(draft.g, kTile, g);
  for (Index j = 0; j <= size_; ++j) {
    const Tile &pair = at(j, tile), &next = at(j, std::min(tile + 1, tiles_ - 1));
    // This tile is in cache by now, so memory would stand idle.
    if (tiles_ * size_ > kTilesInCache) prefetch(next);
    Sums sums = sums_[j];
    for (Index i = 0; i < kTile; i += lanes::kWidth) {
      const lanes::Whole io;
      const lanes::Pack w_j = io.load(pair.w + i), w = io.load(draft.w + i);
      sums.w_w += w_j * w;
      sums.g_w += io.load(pair.g + i) * w;
      sums.w_g += w_j * io.load(g + i);
    }
    sums_[j] = sums;
  }
}

const History::Overlaps& History::sweep(const Reals& of_w, const Reals& of_g, const Writer& write) {
  if (size_ == kGroup * boxenet::length(groups_)) grow();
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

  overlaps_.w_w.clear(), overlaps_.g_w.clear(), overlaps_.w_g.clear();
  for (const Sums& sums : sums_) {
    overlaps_.w_w.push_back(sums.w_w.sum());
    overlaps_.g_w.push_back(sums.g_w.sum());
    overlaps_.w_g.push_back(sums.w_g.sum());
  }
  return overlaps_;
}

}  // namespace boxenet
