// The short vectors and matrices of an implicit matrix, which grow by an entry with each direction.
#pragma once

#include "core/kernels.hpp"

namespace boxenet {

inline double squared_norm(const Reals& v) { return dot(v.data(), v.data(), length(v)); }

// Lower triangular, and packed by rows.
class Triangle {
 public:
  const double* row(Index i) const { return entries_.data() + i * (i + 1) / 2; }

  // `row` is one entry longer than the last.
  void append(const Reals& row) {
    entries_.insert(entries_.end(), row.begin(), row.end());
    ++size_;
  }

  void clear() { entries_.clear(), size_ = 0; }

  // Both products ignore any entries of v beyond the matrix's size.
  Reals times(const Reals& v) const {
    Reals out(size_);
    for (Index i = 0; i < size_; ++i) out[i] = dot(row(i), v.data(), i + 1);
    return out;
  }

  Reals transposed_times(const Reals& v) const {
    Reals out(size_);
    for (Index i = 0; i < size_; ++i) add_line(row(i), v[i], i + 1, out.data());
    return out;
  }

 private:
  Reals entries_;
  Index size_ = 0;
};

}  // namespace boxenet
