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
  void image_of_step(const Curvature& model, Reals& out) const;

  Index size() const { return length(index); }
  // The terms in a form that loops keep in registers.
  struct Terms {
    const double *l1, *l2, *lower, *upper;
    Term operator[](Index i) const { return {l1[i], l2[i], lower[i], upper[i]}; }
  };
  Terms terms() const { return {l1.data(), l2.data(), lower.data(), upper.data()}; }
  Term term(Index i) const { return terms()[i]; }
  Index count_free() const { return penalty.count_free(x.data(), size()); }
  double reach() const;  // Σ|a_j||step_j|
  // What sweeps would gain from the error in the image alone.
  double drift() const;
  bool is_free(Index i) const { return term(i).is_free(x[i]); }
  double correlation(Index i) const { return base[i] - curvature->read(i, image.data()); }
  // `change` is the image of next - x, and `blur` its own magnification.
  void move_to(const double* next, const double* change, double blur = kInfinity);

  // Fills `latest` with each correlation, and finds the multiplier for them.
  Iterate refresh();
  Certificate certificate();

  Indices index;
  Reals x, step, base;  // base is Aᵀr before the step
  Reals l1, l2, lower, upper;
  Reals norm, square, inverse;  // |a|, Matrix::squares, 1 / (square + l2)
  Reals image, latest;
  Penalty penalty;  // the same terms
  const Curvature* curvature = nullptr;
  double residual_squared = 0, target_squared = 0;  // before the step
  double outside = 0;                               // the penalty of the other coefficients
  // A bound on the image's rounding, over that of a plain sum of columns.
  double magnification = kInfinity;
  // The certificate leaves out coefficients with neither penalty nor bound.
  bool spares_loose = false;
  double multiplier = 0;
  double least_curvature = 0;  // that the columns resolve, as a share of Σ|a_j|²p_j²
  double shared_square = 0;    // as in Matrix
};

}  // namespace boxenet
