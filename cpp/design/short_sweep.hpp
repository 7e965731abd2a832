// 16-bit columns applied to an image that is held in floats for the length of one sweep. That is
// twice the lanes, and a float's rounding is far below the columns' own.
//
// Two rows share a 32-bit word, from which one operation takes either, so the image's even and odd
// rows lie apart. A column is added while a later one is read. A short column is added one read
// late, and that read makes up for it from their product, so it need not wait for the last change.
#pragma once

#include "design/packed.hpp"
#include "design/pairs.hpp"

namespace boxenet {

class ShortSweep {
 public:
  // `scale` is the size of the image's norm, roughly: it keeps the floats in range.
  ShortSweep(const Packed<Short>& columns, const double* image, double scale, Slab<float>& floats)
      : columns_(columns),
        rows_(columns.image_size()),
        words_(padded<Short>(rows_) / 2),
        scale_(scale),
        inverse_(1 / scale) {
    floats.reserve(words_, 2);
    even_ = floats.column(0), odd_ = floats.column(1);
    for (float* half : {even_, odd_}) std::fill(half + rows_ / 2, half + words_, 0.0f);
    each_row([&](Index i, float& held) { held = static_cast<float>(image[i] * inverse_); });
  }

  void store(double* image) {
    for (const Addition late : {older_, newer_}) {
      if (late.column) add_and_read<true, false>(late, late.column, late.column);
    }
    each_row([&](Index i, float held) { image[i] = held * scale_; });
  }

  Index lead() const { return 2; }
  // Fetches the column in slot `soon` meanwhile.
  EIGEN_ALWAYS_INLINE double read_before(Index slot, Index soon, const double*) {
    const Short *column = columns_.column(slot), *next = columns_.column(soon);
    const float sum = newer_.column ? read<true>(column, next) : read<false>(column, next);
    older_ = std::exchange(newer_, {});
    return sum * (scale_ / kHigh * columns_.unit(slot));
  }

  // It must follow a read.
  void add(Index slot, double amount, double*) {
    (rows_ <= kMostLaggingRows ? newer_ : older_) = {
        columns_.column(slot),
        static_cast<float>(amount * (inverse_ / kHigh * columns_.unit(slot)))};
  }

 private:
  static constexpr Index kWidth = kPairs;
  static constexpr double kHigh = 65536;  // entries are read from a word's high half
  // Lagging saved a quarter of a solve at 100 rows, and nothing at 900. Within a span the product
  // fits in 32 bits.
  static constexpr Index kMostLaggingRows = kWidth > 4 ? 768 : 0;
  static_assert(kMostLaggingRows <= kShortSpan);

  using Floats = Eigen::Array<float, kWidth, 1>;
  struct Addition {
    const Short* column = nullptr;
    float amount = 0;
  };

  template <class Body>
  EIGEN_ALWAYS_INLINE void each_row(Body&& body) {
    for (Index i = 0; i < rows_ / 2; ++i) body(2 * i, even_[i]), body(2 * i + 1, odd_[i]);
    if (rows_ % 2) body(rows_ - 1, even_[rows_ / 2]);
  }

  // Rows 2i and 2i + 1, times kHigh.
  static EIGEN_ALWAYS_INLINE std::pair<float, float> load(const Short* column, Index i) {
    std::uint32_t word;
    std::memcpy(&word, column + 2 * i, sizeof(word));
    return {static_cast<std::int32_t>(word << 16), static_cast<std::int32_t>(word & 0xffff0000)};
  }

  template <bool kLags>
  EIGEN_ALWAYS_INLINE float read(const Short* column, const Short* next) {
    return older_.column ? add_and_read<true, kLags>(older_, column, next)
                         : add_and_read<false, kLags>(older_, column, next);
  }

  template <bool kAdds, bool kLags>
  EIGEN_ALWAYS_INLINE float add_and_read(const Addition added, const Short* column,
                                         const Short* next) {
    const Addition late = newer_;
    float *evens = even_, *odds = odd_;
    Floats even_sum = Floats::Zero(), odd_sum = Floats::Zero();
    PairSums shared = {};
    for (Index at = 0, words = words_; at < words; at += kWidth) {
      lanes::prefetch(next + 2 * at);
      if constexpr (kLags) shared = add_pairs(shared, late.column + 2 * at, column + 2 * at);
#pragma omp simd
      for (Index k = 0; k < kWidth; ++k) {
        float even = evens[at + k], odd = odds[at + k];
        if constexpr (kAdds) {
          const auto [first, second] = load(added.column, at + k);
          evens[at + k] = even += added.amount * first;
          odds[at + k] = odd += added.amount * second;
        }
        const auto [first, second] = load(column, at + k);
        even_sum[k] += even * first;
        odd_sum[k] += odd * second;
      }
    }
    const float sum = (even_sum + odd_sum).sum();
    if constexpr (!kLags) return sum;
    return sum + late.amount * (float{kHigh * kHigh} * rough_total(shared));
  }

  const Packed<Short>& columns_;
  const Index rows_, words_;
  const double scale_, inverse_;
  float *even_, *odd_;
  Addition older_, newer_;  // not yet in the image
};

}  // namespace boxenet
