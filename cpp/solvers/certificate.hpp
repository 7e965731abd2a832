// The duality gap that decides when every solver stops. For any vector q and number ν,
//   F(x) - F* ≤ |r - q|² + Σ [g_j(x_j) + g_j*(v_j) - v_j·x_j],   v_j = 2(a_jᵀq - ν),
// where r = y - Ax, and ν is 0 unless Σx is constrained. Here q = s·r, with the largest s ≤ 1 that
// keeps every g_j* finite; q = 0 is tried too, and certifies exact fits.
#pragma once

#include "core/penalty.hpp"

namespace boxenet {

// What the gap is relative to. Without the floor an exact fit could never be certified.
inline double gap_unit(double objective, double target_squared) {
  return std::max(objective, 1e-6 * target_squared);
}

// Bounds on the errors in what is known of a residual r.
struct Doubt {
  double residual = 0;     // on the distance of r from y - Ax
  double correlation = 0;  // on each a_jᵀr, over |a_j|
  double square = 0;       // on |y - Ax|²
};

// A feasible point with what is known of its residual.
struct Iterate {
  Index n;
  const double* x;
  const double* correlation;  // Aᵀr
  double residual_squared;    // |r|²
  double target_squared;      // |y|²
  double multiplier = 0;      // ν
  Doubt doubt = {};
};

struct Certificate {
  double objective;  // F(x)
  double gap;        // relative
  double bound;      // on F(x) - F*
  double scale = 1;  // s
};

// `column_norms` sizes the errors in a_jᵀr. Unless they are in doubt, rough values will do.
Certificate certify(const Iterate& at, const Penalty& penalty, const Field& column_norms);

// The ν that comes nearest to making x optimal under Σx = total; 0 without that constraint.
double best_multiplier(const Iterate& at, const Penalty& penalty, const Field& column_norms);

// The rounding error in a_jᵀr for a column of unit norm.
double correlation_noise(double residual_squared, double target_squared);

}  // namespace boxenet
