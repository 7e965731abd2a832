#include "simulation/stream.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

namespace boxenet {
namespace {

// Numbers are made this many at a time, from 32 random bits each.
constexpr int kChunk = 128;

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// -2·log(u) for u in (0, 1]. With u = 2^e·f and f in [√½, √2), log f = 2·atanh((f - 1)/(f + 1)).
// The C library's logarithm and sine do not vectorise; these series are exact to single precision.
inline float minus_twice_log(float u) {
  constexpr std::int32_t kRootHalf = 0x3f3504f3;
  const std::int32_t shifted = same_bits<std::int32_t>(u) - kRootHalf;
  const float f = same_bits<float>((shifted & 0x7fffff) + kRootHalf);
  const float s = (f - 1) / (f + 1), t = s * s;
  const float series = 1 + t * (1.f / 3 + t * (1.f / 5 + t * (1.f / 7 + t * (1.f / 9))));
  return -1.38629436f * static_cast<float>(shifted >> 23) - 4 * s * series;
}

// Box and Muller's transform. The angle is drawn within ±π/4, where the series are short, and two
// spare bits swap the axes and flip a sign to reach the whole circle.
void make_normals(const std::uint32_t* bits, float deviation, float* out) {
  constexpr int kPairs = kChunk / 2;
#pragma omp simd
  for (int i = 0; i < kPairs; ++i) {
    const std::uint32_t first = bits[i], second = bits[kPairs + i];
    const float u = (static_cast<float>(static_cast<std::int32_t>(first >> 1)) + 0.5f) * 0x1p-31f;
    const float radius = std::sqrt(minus_twice_log(u)) * (first & 1 ? deviation : -deviation);
    const float a = static_cast<float>(same_bits<std::int32_t>(second)) * (0.785398163f * 0x1p-31f);
    const float t = a * a;
    const float sine =
        a * (1 + t * (-1.f / 6 + t * (1.f / 120 + t * (-1.f / 5040 + t * (1.f / 362880)))));
    const float cosine = 1 + t * (-1.f / 2 + t * (1.f / 24 + t * (-1.f / 720 + t * (1.f / 40320))));
    out[i] = radius * (second & 1 ? sine : cosine);
    out[kPairs + i] = radius * (second & 1 ? cosine : sine);
  }
}

void make_signs(const std::uint32_t* bits, float deviation, float* out) {
  for (int i = 0; i < kChunk; ++i) out[i] = bits[i] & 1 ? deviation : -deviation;
}

void make_uniforms(const std::uint32_t* bits, float deviation, float* out) {
  const float scale = deviation * 1.73205081f * 0x1p-31f;
  for (int i = 0; i < kChunk; ++i) {
    out[i] = scale * static_cast<float>(same_bits<std::int32_t>(bits[i] | 1));
  }
}

}  // namespace

Stream::Stream(const std::uint64_t* seed) {
  std::copy_n(seed, kLanes, a_.begin());
  std::copy_n(seed + kLanes, kLanes, b_.begin());
  std::copy_n(seed + 2 * kLanes, kLanes, c_.begin());
}

void Stream::next_words(std::uint64_t* out, int count) {
  auto a = a_, b = b_, c = c_;
  std::uint64_t counter = counter_;
  for (int first = 0; first < count; first += kLanes, ++counter) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const std::uint64_t word = a[lane] + b[lane] + counter;
      a[lane] = b[lane] ^ (b[lane] >> 11);
      b[lane] = c[lane] + (c[lane] << 3);
      c[lane] = ((c[lane] << 24) | (c[lane] >> 40)) + word;
      out[first + lane] = word;
    }
  }
  a_ = a, b_ = b, c_ = c, counter_ = counter;
}

Stream::result_type Stream::operator()() {
  std::uint64_t words[kLanes];
  next_words(words, kLanes);
  return words[0];
}

void Stream::fill(Ensemble law, float deviation, float* out, Index count) {
  const auto make = law == Ensemble::kGaussian     ? make_normals
                    : law == Ensemble::kRademacher ? make_signs
                                                   : make_uniforms;
  alignas(64) std::uint64_t words[kChunk / 2];
  alignas(64) std::uint32_t bits[kChunk];
  alignas(64) float tail[kChunk];
  for (Index first = 0; first < count; first += kChunk) {
    next_words(words, kChunk / 2);
    std::memcpy(bits, words, sizeof bits);
    const bool whole = count - first >= kChunk;
    make(bits, deviation, whole ? out + first : tail);
    if (!whole) std::copy_n(tail, count - first, out + first);
  }
}

double Stream::chi_squared(Index degrees) {
  return std::chi_squared_distribution<double>(static_cast<double>(degrees))(*this);
}

}  // namespace boxenet
