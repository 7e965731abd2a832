// Keeping Σx = total.
#pragma once

#include "core/penalty.hpp"

namespace boxenet {

// Moves as few coefficients as it can until x, which is in the box, sums to the total. Free ones
// go first, and then those that the correlation favours. The moves are added to `step`.
void meet_total(const Penalty& penalty, Index n, const double* correlation, const double* norms,
                double* x, double* step);

// Minimises Σ [curvature_j·z_j² - 2·pull_j·z_j + g_j(z_j)], under the penalty's total if it has
// one, given inverse_j = 1 / (curvature_j + l2_j). Returns the multiplier, of which `guess` is one.
double proximal_point(const Penalty& penalty, Index n, const double* pull, const double* inverse,
                      double guess, double* z);

}  // namespace boxenet
