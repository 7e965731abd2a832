// AᵀA on a set of columns, stored in full. The image of p is AᵀA·p.
#pragma once

#include "core/kernels.hpp"
#include "design/shadow.hpp"

namespace boxenet {

// No larger Gram matrix is formed unasked. With its factor, one of this size takes 400 MB.
inline constexpr Index kLargestGram = 5000;

class Gram final : public Curvature {
 public:
  Index size() const { return size_; }
  Precision precision() const { return precision_; }
  const double* column(Index slot) const { return entries_.column(slot); }

  Index image_size() const override { return size_; }
  void add(Index slot, double amount, double* image) const override {
    add_line(column(slot), amount, size_, image);
  }
  double read(Index slot, const double* image) const override { return image[slot]; }
  double inner(const double* p, const double*, const double* q_image) const override {
    return dot(p, q_image, size_);
  }
  double column_cost() const override { return column_cost(size_); }
  static double column_cost(Index size) { return 14 + size * (size < 400 ? 0.1 : 0.35); }

  void take_all(const Design& design, Precision precision, const double* norms) {
    design.column_gram(precision, norms, entries_);
    complete(0, design.n, precision);
  }

  // Returns the error of the columns that it then stands for.
  double take_all(const Shadow& shadow, const Design& design, const double* norms) {
    const double error = shadow.gram(norms, entries_, design.threads);
    complete(0, design.n, Precision::kShort);
    return error;
  }

  // Takes in the slots of `columns` from size() up to `size`.
  void extend(const Columns& columns, Index size, Precision precision) {
    const Index first = size_;
    if (size == first) return;
    entries_.reserve_square(size, first);
    complete(columns.products(first, entries_), size, precision);
  }

  // Slot k becomes what slot from[k] was, which is either k itself or beyond the new size.
  void keep(const Indices& from) {
    size_ = length(from);
    Indices moved;
    for (Index k = 0; k < size_; ++k) {
      if (from[k] != k) moved.push_back(k);
    }
    for (Index j = 0; j < size_; ++j) {
      const double* source = entries_.column(from[j]);
      double* column = entries_.column(j);
      if (from[j] != j) std::copy_n(source, size_, column);
      for (Index k : moved) column[k] = source[from[k]];
    }
  }

  void clear() { size_ = 0; }

 private:
  // Copies the upper triangle's columns from `first` on into the lower, a cache line at a time.
  void complete(Index first, Index size, Precision precision) {
    size_ = size;
    precision_ = precision;
    const Index stride = entries_.stride();
    for (Index band = first; band < size_; band += 8) {
      const Index end = std::min(size_, band + 8);
      const double* from = entries_.column(band);
      Index i = 0;
      for (; end == band + 8 && i < band; ++i) {
        double* to = entries_.column(i) + band;
        lanes::unrolled<8>([&](auto k) { to[k] = from[i + k * stride]; });
      }
      for (; i < end; ++i) {
        for (Index j = std::max(band, i + 1); j < end; ++j) entries_(j, i) = entries_(i, j);
      }
    }
  }

  Slab<double> entries_;
  Index size_ = 0;
  Precision precision_ = Precision::kDouble;
};

}  // namespace boxenet
