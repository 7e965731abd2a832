// The long vectors of an implicit matrix: pairs (w_j, g_j) of a direction and a normal vector.
// They are stored and read a tile at a time, so that one trip through memory serves several sums.
#pragma once

#include <functional>

#include "core/field.hpp"
#include "core/kernels.hpp"
#include "core/slab.hpp"
#include "simulation/triangle.hpp"

namespace boxenet {

// Told how many more bytes a trial is about to take, and how many it holds. It refuses by throwing.
using MemoryGuard = std::function<void(double more, double held)>;

class History {
 public:
  static constexpr Index kTile = Field::kBlock;

  // Entries past the vectors' length are 0.
  struct Tile {
    double w[kTile];
    float g[kTile];
  };

  // Inner products of the draft pair (w, g) with the kept pairs, and last with itself.
  struct Overlaps {
    Reals w_w;  // w_jᵀw
    Reals g_w;  // g_jᵀw
    Reals w_g;  // w_jᵀg
  };

  // Fills in `count` entries of the draft from `first` on, given the same entries of a combination.
  using Writer = std::function<void(Index first, Index count, const double* sum, Tile& draft)>;

  History(Index length, MemoryGuard guard);

  Index length() const { return length_; }
  Index size() const { return size_; }
  double bytes() const;
  const Tile& at(Index pair, Index tile) const { return *find(pair, tile); }

  // One pass: forms Σ of_w[j]·w_j + of_g[j]·g_j, lets `write` make the draft, and measures it.
  // Empty coefficients stand for zeros.
  const Overlaps& sweep(const Reals& of_w, const Reals& of_g, const Writer& write);

  void keep_draft() { ++size_; }

  // Forgets the pairs and keeps their memory.
  void clear() { size_ = 0; }

 private:
  // Pairs are interleaved in groups of this many, so that a pass reads a few long runs.
  static constexpr Index kGroup = 4;

  Tile* find(Index pair, Index tile) const {
    return groups_[pair / kGroup] + tile * kGroup + pair % kGroup;
  }
  void grow();
  void combine(Index tile, const Reals& of_w, const Reals& of_g, double* sum) const;
  void measure(Index tile);

  Index length_, tiles_, size_ = 0;
  MemoryGuard guard_;
  std::vector<Slab<std::byte>> slabs_;
  std::vector<Tile*> groups_;

  // Running sums, lane by lane, so that no tile pays for adding across a register.
  struct Sums {
    lanes::Pack w_w = lanes::Pack::Zero(), g_w = lanes::Pack::Zero(), w_g = lanes::Pack::Zero();
  };
  std::vector<Sums> sums_;
  Overlaps overlaps_;
};

}  // namespace boxenet
