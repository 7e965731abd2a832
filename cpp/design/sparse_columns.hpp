// Columns of a sparse matrix, copied side by side.
#pragma once

#include <utility>

#include "core/kernels.hpp"
#include "core/threads.hpp"
#include "design/sparse.hpp"

namespace boxenet {

// The image of p is A·p without centring, followed by uᵀA·p.
class SparseColumns final : public Columns {
 public:
  explicit SparseColumns(const SparseDesign& design) : design_(design), m_(design.m) {}

  const SparseColumn& column(Index slot) const { return held_[slot]; }

  Index image_size() const override { return m_ + 1; }
  void add(Index slot, double amount, double* image) const override {
    held_[slot].add<true>(amount, image);
    if (held_[slot].along != 0) image[m_] += amount * held_[slot].along;
  }
  double read(Index slot, const double* image) const override {
    const SparseColumn& a = held_[slot];
    return a.along == 0 ? a.dot<true>(image) : a.dot<true>(image) - a.along * image[m_];
  }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, m_) - p_image[m_] * q_image[m_];
  }
  double column_cost() const override { return 15 + 1.1 * mean_count(); }
  double product_cost() const override { return 10 + 0.8 * mean_count(); }

  // Entries are copied side by side. Zeros fill each column up to a multiple of four, which spares
  // its loops a mispredicted remainder.
  void append(const Indices& columns, const double*) override {
    if (held_.empty()) used_ = 0;
    Index slot = length(held_), needed = used_;
    for (Index j : columns) {
      held_.push_back(design_.column(j));
      needed += padded(held_.back().count);
    }
    entries_ += needed - used_;
    Store old;
    if (needed > store_.room) {
      old = std::exchange(store_, Store(2 * entries_));
      slot = used_ = 0;
    }
    for (; slot < length(held_); ++slot) {
      held_[std::min(slot + 8, length(held_) - 1)].fetch();
      SparseColumn& a = held_[slot];
      double* values = &store_.values[used_];
      std::int32_t* rows = &store_.rows[used_];
      const Index count = padded(a.count);
      std::fill(std::copy_n(a.values, a.count, values), values + count, 0.0);
      std::copy_n(a.rows, a.count, rows);
      for (Index k = a.count; k < count; ++k) rows[k] = static_cast<std::int32_t>((slot + k) % m_);
      a = {values, rows, count, a.along};
      used_ += count;
    }
  }

  void remove(Index slot) override {
    entries_ -= held_[slot].count;
    held_[slot] = held_.back();
    held_.pop_back();
  }

  void products(Index first, Slab<double>& gram) const override {
    std::vector<double> image(m_ + 1);
    for (Index j = first; j < length(held_); ++j) {
      add(j, 1, image.data());
      for (Index i = 0; i <= j; ++i) gram(i, j) = read(i, image.data());
      for (Index k = 0; k < held_[j].count; ++k) image[held_[j].rows[k]] = 0;
      image[m_] = 0;
      check_interrupt();
    }
  }

 private:
  struct Store {
    explicit Store(Index room = 0)
        : values(new double[room + 1]), rows(new std::int32_t[room + 1]), room(room) {}
    std::unique_ptr<double[]> values;
    std::unique_ptr<std::int32_t[]> rows;
    Index room;
  };

  static Index padded(Index count) { return (count + 3) / 4 * 4; }
  double mean_count() const { return 1.0 * entries_ / std::max<Index>(1, length(held_)); }

  const SparseDesign& design_;
  const Index m_;
  std::vector<SparseColumn> held_;
  Store store_;
  Index entries_ = 0, used_ = 0;
};

}  // namespace boxenet
