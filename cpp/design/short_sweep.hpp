// 16-bit columns applied to an image that is held in floats for the length of one sweep. That is
// twice the lanes, and a float's rounding is far below the columns' own.
#pragma once

#include "design/packed.hpp"

namespace boxenet {

class ShortSweep {
 public:
  // `scale` is the size of the image's norm, roughly: it keeps the floats in range.
  ShortSweep(const Packed<Short>& columns, const double* image, double scale, Slab<float>& floats)
      : columns_(columns),
        rows_(columns.image_size()),
        depth_(padded<Short>(rows_)),
        scale_(scale),
        inverse_(1 / scale) {
    floats.reserve(depth_, 1);
    floats_ = floats.column(0);
    std::transform(image, image + rows_, floats_,
                   [&](double v) { return static_cast<float>(v * inverse_); });
    std::fill(floats_ + rows_, floats_ + depth_, 0.0f);
  }

  void store(double* image) const {
    std::transform(floats_, floats_ + rows_, image, [&](float v) { return v * scale_; });
  }

  double read(Index slot, const double*) const {
    const Short* column = columns_.column(slot);
    Pack even = Pack::Zero(), odd = Pack::Zero();
    for (Index at = 0; at < depth_; at += 2 * kWidth) {
      even += load(column + at) * Pack::Map(floats_ + at);
      odd += load(column + at + kWidth) * Pack::Map(floats_ + at + kWidth);
    }
    return (even + odd).sum() * (scale_ * columns_.unit(slot));
  }

  // Sweeps go through the slots in order, so the next column is fetched meanwhile.
  void add(Index slot, double amount, double*) const {
    const Short *column = columns_.column(slot), *next = columns_.column_after(slot);
    const float factor = static_cast<float>(amount * (inverse_ * columns_.unit(slot)));
    float* floats = floats_;
    for (Index at = 0, depth = depth_; at < depth; at += 2 * kWidth) {
      lanes::prefetch(next + at);
      Pack::Map(floats + at) += factor * load(column + at);
      Pack::Map(floats + at + kWidth) += factor * load(column + at + kWidth);
    }
  }

 private:
  static constexpr Index kWidth = 2 * lanes::kWidth;
  using Pack = Eigen::Array<float, kWidth, 1>;

  static EIGEN_ALWAYS_INLINE Pack load(const Short* from) {
    Pack out;
#if defined(__AVX512F__)
    const __m256i shorts = _mm256_load_si256(reinterpret_cast<const __m256i*>(from));
    _mm512_storeu_ps(out.data(), _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(shorts)));
#elif defined(__AVX2__)
    const __m128i shorts = _mm_load_si128(reinterpret_cast<const __m128i*>(from));
    _mm256_storeu_ps(out.data(), _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(shorts)));
#else
    std::copy_n(from, kWidth, out.data());
#endif
    return out;
  }

  const Packed<Short>& columns_;
  const Index rows_, depth_;
  const double scale_, inverse_;
  float* floats_;
};

}  // namespace boxenet
