// Chosen columns of a sparse matrix, read where they lie or copied side by side.
#pragma once

#include <utility>

#include "core/kernels.hpp"
#include "design/sparse.hpp"
#include "design/sparse_products.hpp"

namespace boxenet {

// The image of p is A·p without centring, followed by uᵀA·p.
class SparseColumns : public Columns {
 public:
  explicit SparseColumns(const SparseDesign& design)
      : design_(design), m_(design.m), centred_(design.along()) {}

  const SparseColumn& column(Index slot) const { return held_[slot]; }

  Index image_size() const override { return m_ + 1; }
  void add(Index slot, double amount, double* image) const override {
    add_column<false>(held_[slot], amount, image);
  }
  double read(Index slot, const double* image) const override {
    return read_before(slot, after(slot), image);
  }
  // Fetches the column in slot `soon` meanwhile.
  EIGEN_ALWAYS_INLINE double read_before(Index slot, Index soon, const double* image) const {
    return read_column<false>(slot, soon, image);
  }
  Index lead() const { return lead_; }
  double mean_count() const { return 1.0 * entries_ / std::max<Index>(1, length(held_)); }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, m_) - p_image[m_] * q_image[m_];
  }
  void centre(double* image) const override { design_.add_direction(-image[m_], image); }
  double column_cost() const override { return column_cost(mean_count()); }
  static double column_cost(double count) { return 15 + 1.1 * count; }
  double product_cost() const override {
    return sparse_product_cost(m_, length(held_), mean_count(), design_.is_mostly_ordered());
  }

  void arrange(Indices& columns) const override { design_.arrange(columns); }

  void append(const Indices& columns, const double*) override {
    for (Index j : columns) entries_ += held_.emplace_back(design_.column(j)).count;
    lead_ = fetching_lead(mean_count());
  }

  void remove(Index slot) override {
    entries_ -= held_[slot].count;
    held_[slot] = held_.back();
    held_.pop_back();
  }

  Index products(Index first, Slab<double>& gram) const override {
    return sparse_products(held_, m_, first, gram, design_.threads);
  }

 protected:
  template <bool kWhole>
  EIGEN_ALWAYS_INLINE void add_column(const SparseColumn& a, double amount, double* image) const {
    a.add<kWhole>(amount, image);
    add_centring(a, amount, image);
  }
  template <bool kWhole>
  EIGEN_ALWAYS_INLINE double read_column(Index slot, Index soon, const double* image) const {
    const SparseColumn& a = held_[slot];
    return centred(a.dot<kWhole>(image, held_[soon]), a, image);
  }
  void add_centring(const SparseColumn& a, double amount, double* image) const {
    if (centred_) image[m_] += amount * a.along;
  }
  double centred(double plain, const SparseColumn& a, const double* image) const {
    return centred_ ? plain - a.along * image[m_] : plain;
  }

  Index after(Index slot) const { return std::min(slot + lead_, length(held_) - 1); }

  const SparseDesign& design_;
  const Index m_;
  const bool centred_;
  std::vector<SparseColumn> held_;
  Index entries_ = 0, lead_ = 1;
};

// Zeros fill each copy up to a multiple of four entries, which spares its loops a remainder.
class PaddedColumns final : public SparseColumns {
 public:
  using SparseColumns::SparseColumns;

  EIGEN_ALWAYS_INLINE void add(Index slot, double amount, double* image) const override {
    add_column<true>(held_[slot], amount, image);
  }
  EIGEN_ALWAYS_INLINE double read(Index slot, const double* image) const override {
    return read_before(slot, after(slot), image);
  }
  EIGEN_ALWAYS_INLINE double read_before(Index slot, Index soon, const double* image) const {
    return read_column<true>(slot, soon, image);
  }

  void append(const Indices& columns, const double* all_norms) override {
    Index slot = length(held_);
    if (slot == 0) used_ = 0;
    SparseColumns::append(columns, all_norms);
    Index needed = used_;
    for (Index k = slot; k < length(held_); ++k) {
      needed += padded(held_[k].count);
      entries_ += padded(held_[k].count) - held_[k].count;
    }
    Store old;
    if (needed > store_.room) {
      old = std::exchange(store_, Store(2 * entries_));
      slot = used_ = 0;
    }
    for (; slot < length(held_); ++slot) {
      held_[after(slot)].fetch();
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

 private:
  struct Store {
    explicit Store(Index room = 0)
        : values(new double[room + 1]), rows(new std::int32_t[room + 1]), room(room) {}
    std::unique_ptr<double[]> values;
    std::unique_ptr<std::int32_t[]> rows;
    Index room;
  };

  static Index padded(Index count) { return (count + 3) / 4 * 4; }

  Store store_;
  Index used_ = 0;
};

}  // namespace boxenet
