// Sparse columns whose entries lie in runs, as those of a convolution do. They are copied in blocks
// of four rows, so that one index and one vector operation serve four entries.
#pragma once

#include "design/sparse_columns.hpp"

namespace boxenet {

class BlockedColumns final : public SparseColumns {
 public:
  using SparseColumns::SparseColumns;

  // Blocks start at multiples of this, so that what one column stores the next can load at once.
  static constexpr std::uint32_t kHeight = 4;

  static std::uint32_t top(std::uint32_t row) { return row / kHeight * kHeight; }
  static Index count_blocks(const SparseColumn& a) {
    Index count = a.count > 0;
    for (Index k = 1; k < a.count; ++k) count += top(a.rows[k]) != top(a.rows[k - 1]);
    return count;
  }

  Index image_size() const override { return m_ + kHeight; }
  double column_cost() const override { return 15 + 0.4 * mean_count(); }

  EIGEN_ALWAYS_INLINE void add(Index slot, double amount, double* image) const override {
    const auto [first, last, along] = spans_[slot];
    const Block* blocks = blocks_.data();
    const std::int32_t* tops = tops_.data();
    for (Index k = first; k < last; ++k) Block::Map(image + tops[k]) += amount * blocks[k];
    if (along != 0) image[m_] += amount * along;
  }

  EIGEN_ALWAYS_INLINE double read(Index slot, const double* image) const override {
    const auto [first, last, along] = spans_[slot];
    const Block* blocks = blocks_.data();
    const std::int32_t* tops = tops_.data();
    Block sum = Block::Zero(), other = Block::Zero();
    Index k = first;
    for (; k + 2 <= last; k += 2) {
      lanes::prefetch(blocks + k, 64);
      sum += blocks[k] * Block::Map(image + tops[k]);
      other += blocks[k + 1] * Block::Map(image + tops[k + 1]);
    }
    if (k < last) sum += blocks[k] * Block::Map(image + tops[k]);
    const double plain = (sum + other).sum();
    return along == 0 ? plain : plain - along * image[m_];
  }

  void append(const Indices& columns, const double* all_norms) override {
    const Index first = length(held_);
    if (first == 0) blocks_.clear(), tops_.clear();
    SparseColumns::append(columns, all_norms);
    Index end = length(blocks_);
    for (Index slot = first; slot < length(held_); ++slot) {
      spans_.push_back({end, end + count_blocks(held_[slot]), held_[slot].along});
      end = spans_.back().last;
    }
    blocks_.resize(end);
    tops_.resize(end);
    for (Index slot = first; slot < length(held_); ++slot) copy(held_[slot], spans_[slot]);
  }

  void remove(Index slot) override {
    SparseColumns::remove(slot);
    spans_[slot] = spans_.back();
    spans_.pop_back();
  }

 private:
  using Block = Eigen::Array<double, kHeight, 1>;
  struct Span {
    Index first, last;
    double along;
  };

  void copy(const SparseColumn a, const Span span) {
    Block* blocks = blocks_.data();
    std::int32_t* tops = tops_.data();
    std::fill(blocks + span.first, blocks + span.last, Block::Zero());
    for (Index k = 0, at = span.first - 1, last_top = -1; k < a.count; ++k) {
      const std::uint32_t row = a.rows[k];
      at += top(row) != last_top;
      last_top = tops[at] = top(row);
      blocks[at][row % kHeight] += a.values[k];
    }
  }

  std::vector<Span> spans_;
  std::vector<Block, LineAllocator<Block>> blocks_;
  std::vector<std::int32_t> tops_;  // each block's first row
};

}  // namespace boxenet
