// A sparse matrix, copied into rows. Each row lists its columns in rising order.
#pragma once

#include <numeric>

#include "design/sparse.hpp"

namespace boxenet {

class SparseRows {
 public:
  // Takes each column times its scale, without centring.
  SparseRows(const SparseDesign& design, const double* scales) : starts_(design.m + 2) {
    for (Index j = 0; j < design.n; ++j) {
      const SparseColumn a = design.column(j);
      for (Index k = 0; k < a.count; ++k) ++starts_[a.rows[k] + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    places_.reserve(starts_.back() + 1, 1);
    values_.reserve(starts_.back() + 1, 1);
    for (Index j = 0; j < design.n; ++j) {
      const SparseColumn a = design.column(j);
      const double scale = scales[j];
      for (Index k = 0; k < a.count; ++k) {
        const Index to = starts_[a.rows[k] + 1]++;
        places_(to, 0) = static_cast<std::int32_t>(j);
        values_(to, 0) = a.values[k] * scale;
      }
    }
  }

  // As a column of the transpose.
  SparseColumn operator[](Index i) const {
    return {values_.column(0) + starts_[i], places_.column(0) + starts_[i],
            starts_[i + 1] - starts_[i], 0};
  }

 private:
  Indices starts_;
  Slab<std::int32_t> places_;
  Slab<double> values_;
};

}  // namespace boxenet
