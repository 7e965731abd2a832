// Sparse columns, copied into rows. Each row lists its entries in the order of the columns.
#pragma once

#include <numeric>

#include "core/slab.hpp"
#include "design/sparse_column.hpp"

namespace boxenet {

class SparseRows {
 public:
  // A column, with its number in the rows and what its entries are multiplied by.
  struct Source {
    SparseColumn column;
    Index place;
    double scale = 1;
  };

  // Takes source(k) for each k < count. Their entries lie in the `height` rows from `top` on.
  template <class Sources>
  void fill(Index top, Index height, Index count, Sources&& source) {
    top_ = top;
    starts_.assign(height + 2, 0);
    Index* starts = starts_.data();
    for (Index j = 0; j < count; ++j) {
      const SparseColumn a = source(j).column;
      for (Index k = 0; k < a.count; ++k) ++starts[a.rows[k] - top + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    places_.reserve(starts_.back() + 1, 1);
    values_.reserve(starts_.back() + 1, 1);
    std::int32_t* places = places_.column(0);
    double* values = values_.column(0);
    for (Index j = 0; j < count; ++j) {
      const auto [a, place, scale] = source(j);
      for (Index k = 0; k < a.count; ++k) {
        const Index to = starts[a.rows[k] - top + 1]++;
        places[to] = static_cast<std::int32_t>(place);
        values[to] = a.values[k] * scale;
      }
    }
  }

  // As a column of the transpose.
  SparseColumn operator[](Index i) const {
    const Index start = starts_[i - top_];
    return {values_.column(0) + start, places_.column(0) + start, starts_[i - top_ + 1] - start, 0};
  }

 private:
  Index top_ = 0;
  Indices starts_;
  Slab<std::int32_t> places_;
  Slab<double> values_;
};

}  // namespace boxenet
