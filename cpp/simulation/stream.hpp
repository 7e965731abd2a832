// One trial's random numbers: eight SFC64 generators that advance side by side in vector lanes.
#pragma once

#include <array>
#include <cstdint>

#include "core/types.hpp"

namespace boxenet {

// The laws of a matrix entry, each with mean 0 and variance 1.
enum class Ensemble { kGaussian, kRademacher, kUniform };

class Stream {
 public:
  static constexpr int kLanes = 8;
  static constexpr int kSeedWords = 3 * kLanes;

  // `seed` holds kSeedWords random words: the lanes' a, then their b, then their c.
  explicit Stream(const std::uint64_t* seed);

  // Independent draws with this standard deviation, in single precision.
  void fill(Ensemble law, float deviation, float* out, Index count);

  double chi_squared(Index degrees);

  // The first lane's words, as the standard library's distributions ask for them.
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()();

 private:
  // `count` is a multiple of kLanes.
  void next_words(std::uint64_t* out, int count);

  std::array<std::uint64_t, kLanes> a_, b_, c_;
  std::uint64_t counter_ = 1;
};

}  // namespace boxenet
