// The problem on a working set of coefficients, numbered by slot, with all others held still.
#pragma once

#include "solvers/problem.hpp"

namespace boxenet {

struct Subproblem {
  // Copies the state and the penalty at the coefficients in `index`.
  void load(const Matrix& matrix, const State& state, const Penalty& whole);
  // Hands x back, and leaves its step for the next pass.
  void store(State& state);
  // Starts to use `model`, and builds its image of the step so far.
  void use(const Curvature& model);

  Index size() const { return length(index); }
  Term term(Index i) const { return {l1[i], l2[i], lower[i], upper[i]}; }
  bool is_free(Index i) const { return term(i).is_free(x[i]); }
  double correlation(Index i) const { return base[i] - curvature->read(i, image.data()); }
  void set(Index i, double value) {
    step[i] += value - x[i];
    x[i] = value;
  }

  // Fills `latest` with each correlation, and finds the multiplier for them.
  Iterate refresh();
  // The certificate's bound on how far the subproblem is from its minimum.
  double bound() { return certify(refresh(), penalty, Field(norm.data())).bound; }

  Indices index;
  std::vector<double> x, step, base;  // base is Aᵀr before the step
  std::vector<double> l1, l2, lower, upper;
  std::vector<double> norm, square, inverse;  // |a|, Matrix::squares, 1 / (square + l2)
  std::vector<double> image, latest;
  Penalty penalty;  // the same terms
  const Curvature* curvature = nullptr;
  double residual_squared = 0, target_squared = 0;  // before the step
  double multiplier = 0;
};

}  // namespace boxenet
