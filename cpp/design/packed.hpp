// Columns of a dense matrix of T, copied side by side as S. They are scaled to unit norm, so that
// floats hold data of any magnitude.
#pragma once

#include "core/kernels.hpp"
#include "core/threads.hpp"
#include "design/design.hpp"
#include "design/products.hpp"

namespace boxenet {

inline double reciprocal(double norm) { return norm > 0 ? 1 / norm : 0; }

// Copies a(i, columns[k])·scales[k] to out(i, k).
template <class T, class S>
void gather(View<const T> a, const Indices& columns, const double* scales, View<S> out,
            int threads) {
  constexpr Index kBand = 512, kTile = 16, kEntriesPerThread = 1 << 18;
  const Index count = length(columns), band = a.transposed ? kBand / 4 : 8 * kBand;
  if (a.rows * count < kEntriesPerThread) threads = 1;
  parallel_for((a.rows + band - 1) / band, threads, [&](Index task, int) {
    const Index end = std::min(a.rows, (task + 1) * band);
    // Rows are read a tile at a time, so that each visit to a column writes a whole cache line.
    const Index height = a.transposed ? kTile : band, step = a.transposed ? a.stride : 1;
    for (Index top = task * band; top < end; top += height) {
      const Index rows = std::min(height, end - top);
      for (Index k = 0; k < count; ++k) {
        const T* from = &a(top, columns[k]);
        S* to = &out(top, k);
        const double scale = scales[k];
        for (Index i = 0; i < rows; ++i) to[i] = static_cast<S>(from[i * step] * scale);
      }
    }
  });
}

template <class T, class S>
class PackedColumns final : public Columns {
 public:
  PackedColumns(View<const T> a, int threads) : a_(a), threads_(threads) {}

  Index image_size() const override { return a_.rows; }
  void add(Index slot, double amount, double* image) const override {
    add_line(packed_.column(slot), amount * norms_[slot], a_.rows, image);
  }
  double read(Index slot, const double* image) const override {
    return norms_[slot] * dot(packed_.column(slot), image, a_.rows);
  }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, a_.rows);
  }
  double column_cost() const override { return 25 + a_.rows * (0.12 + 0.035 * sizeof(S)); }
  double product_cost() const override { return 1 + a_.rows * 0.006 * sizeof(S); }

  void append(const Indices& columns, const double* all_norms) override {
    const Index first = length(norms_), count = length(columns);
    // Untouched pages cost nothing, and spare a copy when the set grows.
    const Index room = first == 0 ? std::min(a_.columns, 8 * count) : first + count;
    packed_.reserve(a_.rows, room, a_.rows, first);
    std::vector<double> scales;
    for (Index j : columns) {
      norms_.push_back(all_norms[j]);
      scales.push_back(reciprocal(all_norms[j]));
    }
    gather(a_, columns, scales.data(),
           View<S>{packed_.column(first), a_.rows, count, packed_.stride()}, threads_);
  }

  void remove(Index slot) override {
    const Index last = length(norms_) - 1;
    if (slot != last) std::copy_n(packed_.column(last), a_.rows, packed_.column(slot));
    norms_[slot] = norms_[last];
    norms_.pop_back();
  }

  void products(Index first, Slab<double>& gram) const override {
    const Index size = length(norms_), count = size - first;
    Slab<S> cosines(size, count);
    std::fill_n(cosines.column(0), cosines.stride() * count, S{0});
    add_gram<S>({packed_.column(0), a_.rows, size, packed_.stride()}, first,
                {cosines.column(0), size, count, cosines.stride()}, threads_);
    for (Index j = first; j < size; ++j) {
      for (Index i = 0; i <= j; ++i) gram(i, j) = cosines(i, j - first) * norms_[i] * norms_[j];
    }
  }

 private:
  View<const T> a_;
  int threads_;
  Slab<S> packed_;
  std::vector<double> norms_;
};

}  // namespace boxenet
