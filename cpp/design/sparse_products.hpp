// Inner products of sparse columns. Most pairs are met row by row, which costs one operation for
// each row that the two share. Columns that fill much of their height meet as dense ones.
#pragma once

#include "core/slab.hpp"
#include "design/sparse_column.hpp"

namespace boxenet {

// Columns::products(), with a_iᵀa_j less the product of their parts along u. Below the diagonal,
// the rows and columns that it sets may change too.
Index sparse_products(std::vector<SparseColumn> columns, Index rows, Index first,
                      Slab<double>& gram, int threads);

// Of one such entry, among `size` columns with this many entries on average.
double sparse_product_cost(Index rows, Index size, double count, bool is_ordered);

}  // namespace boxenet
