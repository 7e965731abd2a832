// Column-major entries that someone else owns, perhaps to be read transposed.
#pragma once

#include "core/types.hpp"

namespace boxenet {

template <class T>
struct View {
  T* data;
  Index rows, columns, stride;
  bool transposed = false;
  const double* means = nullptr;  // of the columns, for those readers that subtract them

  View t() const { return {data, columns, rows, stride, !transposed}; }
  T& operator()(Index i, Index j) const {
    return data[transposed ? j + i * stride : i + j * stride];
  }
  View block(Index i, Index j, Index height, Index width) const {
    return {&(*this)(i, j), height, width, stride, transposed, means ? means + j : nullptr};
  }
  double mean(Index j) const { return means ? means[j] : 0; }
  operator View<const T>() const { return {data, rows, columns, stride, transposed, means}; }
};

}  // namespace boxenet
