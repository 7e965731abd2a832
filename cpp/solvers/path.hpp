// One problem at a sequence of penalties, each starting from the last one's answer and working set.
#pragma once

#include "solvers/problem.hpp"

namespace boxenet {

struct PathPoint {
  double l1, l2;
  const double* l1_weights;  // of this point alone, or null
  double* x;                 // zeros, or for the first point a warm start; then the answer
  Outcome* outcome;
};

void solve_path(const Design& design, const double* y, const Penalty& penalty,
                const Options& options, const std::vector<PathPoint>& points);

}  // namespace boxenet
