// The long vectors of an implicit matrix: pairs (w_j, g_j) of a direction and a normal vector.
// They are stored and read a tile at a time, so that one trip through memory serves several sums.
#pragma once

#include "core/field.hpp"
#include "simulation/buffer.hpp"

namespace boxenet {

using Vector = std::vector<double>;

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
    Vector w_w;  // w_jᵀw
    Vector g_w;  // g_jᵀw
    Vector w_g;  // w_jᵀg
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
  const Overlaps& sweep(const Vector& of_w, const Vector& of_g, const Writer& write);

  void keep_draft() { ++size_; }

  // Forgets the pairs and keeps their memory.
  void clear() { size_ = 0; }

 private:
  // Pairs are interleaved this many to a slab, so that a pass reads a few long runs.
  static constexpr Index kSlab = 4;

  Tile* find(Index pair, Index tile) const {
    return &slabs_[pair / kSlab][tile * kSlab + pair % kSlab];
  }
  void combine(Index tile, const Vector& of_w, const Vector& of_g, double* sum) const;
  void measure(Index tile);

  Index length_, tiles_, size_ = 0;
  MemoryGuard guard_;
  std::vector<Buffer<Tile>> slabs_;

  // Running sums, lane by lane, so that no tile pays for adding across a register.
  static constexpr Index kLanes = 16;
  struct alignas(64) Sums {
    double w_w[kLanes], g_w[kLanes], w_g[kLanes];
  };
  std::vector<Sums> sums_;
  Overlaps overlaps_;
};

}  // namespace boxenet
