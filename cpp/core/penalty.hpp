// g_j(x) = l1·w_j·|x| + l2·w'_j·x² on [lower_j, upper_j], and the optional constraint Σx = total.
#pragma once

#include <optional>

#include "core/field.hpp"
#include "core/shrink.hpp"

namespace boxenet {

struct Interval {
  double low, high;
};

// One coefficient's penalty and box, with its weights multiplied in.
struct Term {
  double l1, l2, lower, upper;

  double value(double x) const { return l1 * std::abs(x) + l2 * x * x; }

  // Minimises curvature·x² - 2·pull·x + g(x), given inverse = 1 / (curvature + l2).
  double minimiser(double pull, double inverse) const {
    return shrink(pull * inverse, 0.5 * l1 * inverse, lower, upper);
  }

  // Where g is least: the point of the box nearest to 0.
  double rest() const { return clip(0, lower, upper); }

  // Whether g is 0 everywhere.
  bool is_loose() const {
    return (l1 == 0) & (l2 == 0) & (lower == -kInfinity) & (upper == kInfinity);
  }

  // Whether g is smooth at x: neither on a bound nor on the kink at 0.
  bool is_free(double x) const { return (x > lower) & (x < upper) & ((x != 0) | (l1 == 0)); }

  // The stretch on which g is smooth, on the side of 0 that `side` has.
  Interval piece(double side) const {
    return {(l1 > 0) & (side > 0) & (lower < 0) ? 0 : lower,
            (l1 > 0) & (side < 0) & (upper > 0) ? 0 : upper};
  }

  // Half of g's derivative at x, on the side of 0 that `side` has.
  double half_slope(double x, double side) const { return std::copysign(0.5 * l1, side) + l2 * x; }

  // Half of g's subdifferential. x is optimal when a_jᵀr lies in it.
  Interval balance(double x) const {
    return {x <= lower ? -kInfinity : half_slope(x, x > 0 ? 1 : -1),
            x >= upper ? kInfinity : half_slope(x, x < 0 ? -1 : 1)};
  }

  // How far a_jᵀr lies outside the balance, signed as the move that it asks for.
  double violation(double x, double correlation) const {
    const Interval held = balance(x);
    return correlation - clip(correlation, held.low, held.high);
  }
};

struct Penalty {
  double l1 = 0, l2 = 0;
  Field lower = -kInfinity, upper = kInfinity;
  Field l1_weights = 1.0, l2_weights = 1.0;
  std::optional<double> total = std::nullopt;

  // The terms of one block of coefficients, in a form that loops vectorise over.
  struct Block {
    double l1, l2;
    const double *l1_weights, *l2_weights, *lower, *upper;
    Term operator[](Index i) const {
      return {l1 * l1_weights[i], l2 * l2_weights[i], lower[i], upper[i]};
    }
  };

  Block from(Index j) const {
    return {l1, l2, l1_weights.from(j), l2_weights.from(j), lower.from(j), upper.from(j)};
  }
  Term operator[](Index j) const { return from(j)[0]; }

  bool is_uniform() const {
    return lower.is_uniform() && upper.is_uniform() && l1_weights.is_uniform() &&
           l2_weights.is_uniform();
  }

  Index count_free(const double* x, Index n) const {
    double free = 0;
    for_blocks(n, [&](Index first, Index count) {
      const Block terms = from(first);
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (Index i = 0; i < count; ++i) sum += terms[i].is_free(x[first + i]) ? 1.0 : 0.0;
      free += sum;
    });
    return static_cast<Index>(free);
  }
};

}  // namespace boxenet
