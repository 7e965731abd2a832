// Sparse columns whose entries lie in runs, as those of a convolution do. They are copied in blocks
// of eight rows, so that one index and one vector operation serve eight entries.
#pragma once

#include "design/sparse_columns.hpp"

namespace boxenet {

class BlockedColumns final : public SparseColumns {
 public:
  using SparseColumns::SparseColumns;

  static constexpr Index kHeight = 8;

  static Index count_blocks(const SparseColumn& a) {
    Index count = 0;
    for (Index k = 0; k < a.count; k = is_full_block(a, k) ? k + kHeight : end_of_block(a, k))
      ++count;
    return count;
  }

  Index image_size() const override { return m_ + kHeight; }
  double column_cost() const override { return 12 + 0.25 * mean_count(); }

  EIGEN_ALWAYS_INLINE void add(Index slot, double amount, double* image) const override {
    const auto [first, last, origin] = spans_[slot];
    const double* blocks = blocks_.column(0);
    const std::int32_t* tops = tops_.data();
    for (Index k = first; k < last; ++k)
      Block::Map(image + origin + tops[k]) += amount * Block::Map(blocks + kHeight * k);
    add_centring(held_[slot], amount, image);
  }

  EIGEN_ALWAYS_INLINE double read(Index slot, const double* image) const override {
    const auto [first, last, origin] = spans_[slot];
    const double* blocks = blocks_.column(0);
    const std::int32_t* tops = tops_.data();
    Block sum = Block::Zero();
    for (Index k = first; k < last; ++k) {
      lanes::prefetch(blocks, kHeight * (k + kBlocksAhead));
      sum += Block::Map(blocks + kHeight * k) * Block::Map(image + origin + tops[k]);
    }
    return centred(sum.sum(), held_[slot], image);
  }

  // A column would wait for what its neighbour has just stored, so distant stretches take turns.
  void arrange(Indices& columns) const override {
    SparseColumns::arrange(columns);

    const Indices rising = columns;
    const Index stretch = length(rising) / kStretches;
    for (Index k = 0; k < kStretches * stretch; ++k)
      columns[k] = rising[k % kStretches * stretch + k / kStretches];
  }

  void append(const Indices& columns, const double* all_norms) override {
    const Index first = length(held_);
    if (first == 0) tops_.clear();
    SparseColumns::append(columns, all_norms);

    // Most columns of a convolution are one column, moved. They share its blocks, which then stay
    // in the cache.
    for (Index k = 0, last = -1; k < length(columns); ++k) {
      const Index j = columns[k], head = design_.trains().head(j), slot = first + k;
      if (design_.trains().is_empty()) held_[after(slot)].fetch();
      const SparseColumn a = design_.column(head);
      if ((head == last && a.count > 0) || (k > 0 && a.is_shift_of(design_.column(last)))) {
        spans_.push_back({spans_.back().first, spans_.back().last, a.rows[0]});
      } else {
        copy(a);
      }
      spans_.back().origin += j - head;
      last = head;
    }
  }

  void remove(Index slot) override {
    SparseColumns::remove(slot);
    spans_[slot] = spans_.back();
    spans_.pop_back();
  }

 private:
  using Block = Eigen::Array<double, kHeight, 1>;
  struct Span {
    Index first, last, origin;  // of its blocks, and the row from which their tops count
  };

  static constexpr Index kBlocksAhead = 32, kStretches = 4;

  static bool is_full_block(const SparseColumn& a, Index k) {
    if (k + kHeight > a.count) return false;
    std::int32_t apart = 0;
#pragma omp simd reduction(| : apart)
    for (std::int32_t i = 0; i < kHeight; ++i) apart |= (a.rows[k + i] - i) ^ a.rows[k];
    return apart == 0;
  }

  // A block starts at entry k's row, and takes the following entries while they lie within it.
  static Index end_of_block(const SparseColumn& a, Index k) {
    const std::int32_t top = a.rows[k];
    while (k < a.count && a.rows[k] >= top && a.rows[k] - top < kHeight) ++k;
    return k;
  }

  void copy(const SparseColumn a) {
    const Index first = length(tops_);
    const std::int32_t origin = a.count ? a.rows[0] : 0;
    blocks_.reserve(kHeight * (first + a.count), 1, kHeight * first, first > 0);
    for (Index k = 0; k < a.count;) {
      const std::int32_t top = a.rows[k];
      double* block = blocks_.column(0) + kHeight * length(tops_);
      tops_.push_back(top - origin);
      if (is_full_block(a, k)) {
        Block::Map(block) = Block::Map(a.values + k);
        k += kHeight;
        continue;
      }
      Block::Map(block) = Block::Zero();
      for (const Index end = end_of_block(a, k); k < end; ++k)
        block[a.rows[k] - top] += a.values[k];
    }
    spans_.push_back({first, length(tops_), origin});
  }

  std::vector<Span> spans_;
  Slab<double> blocks_;
  std::vector<std::int32_t> tops_;  // each block's first row
};

}  // namespace boxenet
