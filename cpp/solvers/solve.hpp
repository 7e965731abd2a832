// The solvers' entry points. Each x holds a warm start, and then the answer.
#pragma once

#include <functional>

#include "solvers/problem.hpp"

namespace boxenet {

// `correlation`, if given, receives Aᵀr.
Outcome solve(const Design& design, const double* y, const Penalty& penalty, const Options& options,
              double* x, double* correlation = nullptr);

// Right-hand sides, answers and outcomes, one after another.
struct Batch {
  Index count;
  const double* y;
  double* x;
  Outcome* outcomes;
};

// Many right-hand sides on one matrix. They take over its threads.
void solve_sides(Design& design, const Batch& batch, const Penalty& penalty,
                 const Options& options);

// One right-hand side on each of many matrices.
void solve_stack(const std::function<std::unique_ptr<Design>(Index)>& design_of, const Batch& batch,
                 const Penalty& penalty, const Options& options, int threads);

}  // namespace boxenet
