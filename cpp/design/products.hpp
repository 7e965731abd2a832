// Eigen's matrix products and factorisations, kept in one file because they are slow to compile.
#pragma once

#include "design/view.hpp"

namespace boxenet {

// out += factor·a·b. Only a may be transposed.
void add_product(View<const double> a, View<const double> b, double factor, View<double> out);

// Overwrites the lower triangle of a matrix with its Cholesky factor, or returns false.
bool factor_in_place(View<double> matrix);

}  // namespace boxenet
