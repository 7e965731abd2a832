// The standard normal density φ, its tail Q, and its moments on an interval, a vector at a time.
// libm's exp and erfc do not vectorise, and the vector libraries' erfc keeps only eight digits.
#pragma once

#include "theory/lanes.hpp"

namespace boxenet::theory {

// φ and Q count as 0 from here on, which is just before they leave the normal doubles.
inline constexpr double kFar = 37;

struct Normal {
  // `point` may be infinite.
  explicit Normal(const Lanes& point);

  Lanes z;        // the point, clipped to ±kFar
  Lanes density;  // φ(z)
  Lanes tail;     // Q(|z|)

  double below(int i) const { return z[i] > 0 ? 1 - tail[i] : tail[i]; }
  double above(int i) const { return z[i] > 0 ? tail[i] : 1 - tail[i]; }
};

// ∫ (Z - centre)^k φ(Z) dZ over [from, to], for k = 0, 1 and 2.
struct Moments {
  // A narrow interval's width cancels in to - from, so the caller may give it as well.
  Moments(const Normal& from, const Normal& to, const Lanes& width = {});

  Lanes centre, mass, first, second;

  // ∫ (p + qZ) φ
  double line(int i, double p, double q) const {
    return (p + q * centre[i]) * mass[i] + q * first[i];
  }

  // ∫ (p + qZ)(r + sZ) φ. The brackets keep a huge line on an empty interval from overflowing.
  double product(int i, double p, double q, double r, double s) const {
    p += q * centre[i];
    r += s * centre[i];
    return p * (r * mass[i] + s * first[i]) + q * (r * first[i] + s * second[i]);
  }

  double square(int i, double p, double q) const { return product(i, p, q, p, q); }
};

}  // namespace boxenet::theory
