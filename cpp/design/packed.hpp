// Columns of a dense matrix, each contiguous, as doubles or 16-bit integers.
#pragma once

#include "core/kernels.hpp"
#include "design/design.hpp"
#include "design/tiles.hpp"

namespace boxenet {

template <class S>
class Packed : public Columns {
 public:
  Packed(Index rows, int threads) : rows_(rows), threads_(threads) {}

  const S* column(Index slot) const { return columns_[slot]; }
  const S* column_after(Index slot) const { return column(std::min(slot + 1, size() - 1)); }
  double unit(Index slot) const { return units_[slot]; }

  Index image_size() const override { return rows_; }
  void add(Index slot, double amount, double* image) const override {
    add_lines<false, true>(Lines<S, 1>{column(slot)}, {amount * units_[slot]}, rows_, image,
                           nullptr, lanes::distance(column(slot), column_after(slot)));
  }
  double read(Index slot, const double* image) const override {
    return units_[slot] * dot(column(slot), image, rows_);
  }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, rows_);
  }
  // With less for 16 bits, collinear problems came to their Gram matrix late, and took a quarter
  // longer.
  double column_cost() const override {
    return sizeof(S) == 2 ? 42 + 0.11 * rows_ : 25 + 0.43 * rows_;
  }
  // Narrower vectors slow products more than sweeps, which also wait for memory.
  double product_cost() const override {
    return 4 + rows_ * (lanes::kFillsLine ? 0.004 : 0.006) * sizeof(S);
  }

  void remove(Index slot) override {
    columns_[slot] = columns_.back();
    units_[slot] = units_.back();
    columns_.pop_back();
    units_.pop_back();
  }

  Index products(Index first, Slab<double>& gram) const override {
    clear_products(first, size(), gram);
    add_products(columns_.data(), rows_, first, size(), gram, threads_);
    rescale_products(first, size(), units_.data(), gram);
    return first;
  }

 protected:
  Index size() const { return length(columns_); }

  // Takes in a column that is already packed.
  void hold(const S* column, double norm) {
    columns_.push_back(column);
    units_.push_back(1);
    if constexpr (std::is_same_v<S, Short>) {
      double square;
      short_dots(&column, 1, column, rows_, &square);
      units_.back() = restoring_unit(norm, square);
    }
  }

  Index rows_;
  int threads_;
  std::vector<const S*> columns_;
  std::vector<double> units_;  // the true value of 1 in each column
};

// Copies the columns from a matrix of T.
template <class T, class S>
class PackedColumns final : public Packed<S> {
 public:
  PackedColumns(View<const T> a, int threads) : Packed<S>(a.rows, threads), a_(a) {}

  void append(const Indices& columns, const double* all_norms) override {
    const Index count = length(columns);
    if (length(vacant_) < count) {
      const Index more = count - length(vacant_);
      const auto places = columns_of(slabs_.emplace_back(a_.rows, more), more);
      vacant_.insert(vacant_.end(), places.begin(), places.end());
    }
    std::vector<double> scales;
    for (Index j : columns) scales.push_back(packing_scale<S>(all_norms[j]));
    S* const* places = vacant_.data() + length(vacant_) - count;
    gather(a_, columns.data(), scales.data(), count, places, this->threads_);
    for (Index k = 0; k < count; ++k) this->hold(places[k], all_norms[columns[k]]);
    vacant_.resize(length(vacant_) - count);
  }

  void remove(Index slot) override {
    vacant_.push_back(const_cast<S*>(this->column(slot)));
    Packed<S>::remove(slot);
  }

 private:
  View<const T> a_;
  std::vector<Slab<S>> slabs_;
  std::vector<S*> vacant_;
};

}  // namespace boxenet
