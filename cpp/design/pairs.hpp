// Products of 16-bit entries, summed in pairs into the 32-bit lanes of one vector.
#pragma once

#include "core/kernels.hpp"
#include "design/packing.hpp"

// The width of PairSums as a vector, or 0 where it is a plain array. A user's -march may bring
// AVX-512 without VNNI, or without any 16-bit instruction.
#if defined(__AVX512BW__)
#define BOXENET_PAIR_BITS 512
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define BOXENET_PAIR_BITS 256
#else
#define BOXENET_PAIR_BITS 0
#endif

namespace boxenet {

inline constexpr Index kPairs = 2 * lanes::kWidth;

// add_pairs(sums, a, b) adds a[2k]·b[2k] + a[2k + 1]·b[2k + 1] to lane k. Both lines are aligned.
#if BOXENET_PAIR_BITS == 512
using PairSums = __m512i;
EIGEN_ALWAYS_INLINE PairSums add_pairs(PairSums sums, const Short* a, const Short* b) {
#ifdef __AVX512VNNI__
  // GCC copies every sum twice a step if this is written with the intrinsic.
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(_mm512_load_si512(a)), "v"(_mm512_load_si512(b)));
#else
  sums = _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_load_si512(a), _mm512_load_si512(b)));
#endif
  return sums;
}
#elif BOXENET_PAIR_BITS == 256
using PairSums = __m256i;
EIGEN_ALWAYS_INLINE PairSums add_pairs(PairSums sums, const Short* a, const Short* b) {
  const auto line = [](const Short* from) { return *reinterpret_cast<const __m256i*>(from); };
  sums = _mm256_add_epi32(sums, _mm256_madd_epi16(line(a), line(b)));
  asm("" : "+x"(sums));  // or GCC regroups the sums of two steps, and runs out of registers
  return sums;
}
#else
using PairSums = std::array<std::int32_t, kPairs>;
EIGEN_ALWAYS_INLINE PairSums add_pairs(PairSums sums, const Short* a, const Short* b) {
  for (Index k = 0; k < kPairs; ++k) sums[k] += a[2 * k] * b[2 * k] + a[2 * k + 1] * b[2 * k + 1];
  return sums;
}
#endif

// The total of the lanes, which need not fit in 32 bits.
EIGEN_ALWAYS_INLINE float rough_total(const PairSums sums) {
  static_assert(sizeof(sums) == kPairs * sizeof(std::int32_t));
  std::int32_t whole[kPairs];
  std::memcpy(whole, &sums, sizeof(sums));
  Eigen::Array<float, kPairs, 1> parts;
#pragma omp simd
  for (Index k = 0; k < kPairs; ++k) parts[k] = static_cast<float>(whole[k]);
  return parts.sum();
}

}  // namespace boxenet
