// Matrix products, kept in one file because Eigen's are slow to compile.
#pragma once

#include "core/types.hpp"

namespace boxenet {

// Column-major entries that someone else owns, perhaps to be read transposed.
template <class T>
struct View {
  T* data;
  Index rows, columns, stride;
  bool transposed = false;

  View t() const { return {data, columns, rows, stride, !transposed}; }
  View block(Index i, Index j, Index height, Index width) const {
    return {data + (transposed ? j + i * stride : i + j * stride), height, width, stride,
            transposed};
  }
  T& operator()(Index i, Index j) const { return *block(i, j, 1, 1).data; }
  operator View<const T>() const { return {data, rows, columns, stride, transposed}; }
};

// out += factor·a·b. `out` is not transposed.
template <class T>
void add_product(View<const T> a, View<const T> b, T factor, View<T> out);

// Adds the columns of aᵀa from `first` on to `out`, whose column 0 is that one. Only the upper
// triangle of aᵀa is sure to be added.
template <class T>
void add_gram(View<const T> a, Index first, View<T> out, int threads);

// Overwrites the lower triangle of a matrix with its Cholesky factor, or returns false.
bool factor_in_place(View<double> matrix);

}  // namespace boxenet
