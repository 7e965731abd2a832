// The paper's saturated soft threshold and its Moreau envelope:
//   η(a; t, l, u) = clip(sign(a)·max(|a| - t, 0), l, u)      e(a; t, l, u) = ½(η - a)² + t|η|
// This form also holds for a box that excludes 0.
#pragma once

#include <cmath>

namespace boxenet {

// Written as selects, which vectorise and keep a NaN in `a`.
inline double clip(double a, double lower, double upper) {
  a = a < lower ? lower : a;
  return a > upper ? upper : a;
}

inline double soft_threshold(double a, double t) { return a - clip(a, -t, t); }

inline double shrink(double a, double t, double lower, double upper) {
  return clip(soft_threshold(a, t), lower, upper);
}

inline double envelope(double a, double t, double lower, double upper) {
  const double eta = shrink(a, t, lower, upper);
  return 0.5 * (eta - a) * (eta - a) + (eta == 0 ? 0 : t * std::abs(eta));
}

}  // namespace boxenet
