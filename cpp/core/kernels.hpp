// Dot products and updates on contiguous lines of floats or doubles, summed in double. Eigen
// vectorises neither mixed types nor a set of lines that lie apart, and these are the hot loops.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <utility>

#include "core/types.hpp"

namespace boxenet {
namespace lanes {

inline constexpr Index kWidth = std::max<Index>(2, EIGEN_MAX_ALIGN_BYTES / sizeof(double));
inline constexpr bool kFillsLine = kWidth == 8;  // whether one vector is a cache line
using Pack = Eigen::Array<double, kWidth, 1>;

struct Whole {
  EIGEN_ALWAYS_INLINE Pack load(const double* from) const { return Pack::Map(from); }
  EIGEN_ALWAYS_INLINE Pack load(const float* from) const {
    Pack out;
#if defined(__AVX512F__)
    _mm512_storeu_pd(out.data(), _mm512_cvtps_pd(_mm256_loadu_ps(from)));
#elif defined(__AVX__)
    _mm256_storeu_pd(out.data(), _mm256_cvtps_pd(_mm_loadu_ps(from)));
#else
    for (Index i = 0; i < kWidth; ++i) out[i] = from[i];
#endif
    return out;
  }
  EIGEN_ALWAYS_INLINE Pack load(const std::int16_t* from) const {
    Pack out;
#if defined(__AVX512DQ__)
    const __m128i shorts = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    _mm512_storeu_pd(out.data(), _mm512_cvtepi64_pd(_mm512_cvtepi16_epi64(shorts)));
#elif defined(__AVX__)
    const __m128i shorts = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
    _mm256_storeu_pd(out.data(), _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(shorts)));
#else
    for (Index i = 0; i < kWidth; ++i) out[i] = from[i];
#endif
    return out;
  }
  EIGEN_ALWAYS_INLINE void store(const Pack& value, double* to) const { Pack::Map(to) = value; }
};

// The last `count` entries of a line; the other lanes read as 0.
struct Tail {
  Index count;
  template <class T>
  EIGEN_ALWAYS_INLINE Pack load(const T* from) const {
    Pack out;
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<T, std::int16_t>) {
      const __m128i shorts = _mm_maskz_loadu_epi16((1 << count) - 1, from);
      _mm512_storeu_pd(out.data(), _mm512_cvtepi64_pd(_mm512_cvtepi16_epi64(shorts)));
    } else if constexpr (std::is_same_v<T, float>) {
      _mm512_storeu_pd(out.data(), _mm512_cvtps_pd(_mm256_maskz_loadu_ps((1 << count) - 1, from)));
    } else {
      _mm512_storeu_pd(out.data(), _mm512_maskz_loadu_pd((1 << count) - 1, from));
    }
#else
    for (Index i = 0; i < kWidth; ++i) out[i] = i < count ? from[i] : 0;
#endif
    return out;
  }
  EIGEN_ALWAYS_INLINE void store(const Pack& value, double* to) const {
#if defined(__AVX512F__)
    _mm512_mask_storeu_pd(to, (1 << count) - 1, _mm512_loadu_pd(value.data()));
#else
    for (Index i = 0; i < kWidth; ++i) {
      if (i < count) to[i] = value[i];
    }
#endif
  }
};

template <class Body>
EIGEN_ALWAYS_INLINE void each(Index first, Index size, Body&& body) {
  for (; first + kWidth <= size; first += kWidth) body(first, Whole{});
  if (first < size) body(first, Tail{size - first});
}

// The place `ahead` entries on need not exist.
template <class T>
inline void prefetch([[maybe_unused]] const T* from, [[maybe_unused]] Index ahead = 0) {
#ifdef __GNUC__
  __builtin_prefetch(
      reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(from) + ahead * sizeof(T)), 0, 2);
  asm volatile("");  // or GCC may find that a call has no effect, and remove it
#endif
}

// In entries, between any two allocations.
template <class T>
Index distance(const T* from, const T* to) {
  return (reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from)) /
         Index{sizeof(T)};
}

template <class Body, std::size_t... kEach>
EIGEN_ALWAYS_INLINE void unrolled(Body&& body, std::index_sequence<kEach...>) {
  (body(std::integral_constant<Index, kEach>{}), ...);
}

// Calls body(k) for each k < N as a constant, so that arrays indexed by it can live in registers.
template <std::size_t N, class Body>
EIGEN_ALWAYS_INLINE void unrolled(Body&& body) {
  unrolled(body, std::make_index_sequence<N>{});
}

// As each(), and with kFetch it asks for what lies `ahead` entries beyond each line, once in eight
// entries. Asking with every narrower vector made a pass a third longer.
template <bool kFetch, class Lines, class Body>
EIGEN_ALWAYS_INLINE void each_fetching(const Lines& lines, Index ahead, Index size, Body&& body) {
  Index first = 0;
  for (; kFetch && first < size; first += 8) {
    for (const auto* line : lines) prefetch(line + first, ahead);
    if (first + 8 > size) break;
    for (Index k = 0; k < 8; k += kWidth) body(first + k, Whole{});
  }
  each(first, size, body);
}

}  // namespace lanes

// Doubles as an Eigen array, without a copy.
inline auto entries(const double* v, Index size) { return Eigen::ArrayXd::Map(v, size); }
inline auto entries(const Reals& v) { return entries(v.data(), length(v)); }

template <class T, std::size_t N>
using Lines = std::array<const T*, N>;

template <class T>
EIGEN_ALWAYS_INLINE double dot(const T* a, const double* v, Index size) {
  using namespace lanes;
  Pack sum[4] = {Pack::Zero(), Pack::Zero(), Pack::Zero(), Pack::Zero()};
  Index i = 0;
  for (; i + 4 * kWidth <= size; i += 4 * kWidth) {
    for (Index k = 0; k < 4; ++k) {
      sum[k] += Whole{}.load(a + i + k * kWidth) * Whole{}.load(v + i + k * kWidth);
    }
  }
  each(i, size, [&](Index at, auto io) { sum[0] += io.load(a + at) * io.load(v + at); });
  return ((sum[0] + sum[1]) + (sum[2] + sum[3])).sum();
}

// Σ weights·v²
inline double weighted_square(const double* weights, const double* v, Index size) {
  lanes::Pack sum = lanes::Pack::Zero();
  lanes::each(0, size,
              [&](Index at, auto io) { sum += io.load(weights + at) * io.load(v + at).square(); });
  return sum.sum();
}

// out[k] = lines[k]·v, and if asked squares[k] = |lines[k]|². With kFetch, the lines that lie
// `ahead` entries further on are fetched meanwhile.
template <bool kSquares = false, bool kFetch = false, class T, std::size_t N>
void dots(const Lines<T, N> lines, const double* v, Index size, double* out,
          double* squares = nullptr, Index ahead = 0) {
  using namespace lanes;
  Pack sum[N], square[N];
  for (std::size_t k = 0; k < N; ++k) sum[k] = square[k] = Pack::Zero();
  each_fetching<kFetch>(lines, ahead, size, [&](Index at, auto io) {
    const Pack factor = io.load(v + at);
    for (std::size_t k = 0; k < N; ++k) {
      const Pack entry = io.load(lines[k] + at);
      sum[k] += entry * factor;
      if constexpr (kSquares) square[k] += entry * entry;
    }
  });
  for (std::size_t k = 0; k < N; ++k) {
    out[k] = sum[k].sum();
    if constexpr (kSquares) squares[k] = square[k].sum();
  }
}

// v += Σ amounts[k]·lines[k], and if asked squares += Σ lines[k]². kFetch is as above.
template <bool kSquares = false, bool kFetch = false, class T, std::size_t N>
inline void add_lines(const Lines<T, N> lines, const std::array<double, N> amounts, Index size,
                      double* v, double* squares = nullptr, Index ahead = 0) {
  using namespace lanes;
  each_fetching<kFetch>(lines, ahead, size, [&](Index at, auto io) {
    Pack sum = io.load(v + at), square;
    if constexpr (kSquares) square = io.load(squares + at);
    for (std::size_t k = 0; k < N; ++k) {
      const Pack entry = io.load(lines[k] + at);
      sum += amounts[k] * entry;
      if constexpr (kSquares) square += entry * entry;
    }
    io.store(sum, v + at);
    if constexpr (kSquares) io.store(square, squares + at);
  });
}

template <class T>
inline void add_line(const T* line, double amount, Index size, double* v) {
  add_lines(Lines<T, 1>{line}, {amount}, size, v);
}

// Calls body(first, std::integral_constant<size_t, N>) on groups of N lines that cover a range.
// Several streams at once keep more reads from memory in flight than one does.
template <class Body>
void in_groups(Index first, Index last, Body&& body) {
  for (; first + 8 <= last; first += 8) body(first, std::integral_constant<std::size_t, 8>{});
  for (; first + 2 <= last; first += 2) body(first, std::integral_constant<std::size_t, 2>{});
  if (first < last) body(first, std::integral_constant<std::size_t, 1>{});
}

// {item(first), ..., item(first + N - 1)}
template <std::size_t N, class Item>
auto group_of(Index first, Item&& item) {
  std::array<decltype(item(first)), N> items;
  for (std::size_t k = 0; k < N; ++k) items[k] = item(first + k);
  return items;
}

// v += Σ amount(k)·line(k) over k < count.
template <class Line, class Amount>
void add_combination(Index count, Line&& line, Amount&& amount, Index size, double* v) {
  in_groups(0, count, [&](Index k, auto n) {
    add_lines(group_of<n()>(k, line), group_of<n()>(k, amount), size, v);
  });
}

}  // namespace boxenet
