#include "theory/normal.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/shrink.hpp"

namespace boxenet::theory {
namespace {

constexpr double kPeak = 0.3989422804014327;  // φ(0)

// Q(z)·exp(z²/2) is their ratio on [0, 38] to 1.7e-16: a least-squares fit at 50 digits.
constexpr std::array<double, 10> kTailNumerator = {1.3556350451191375e-06, 3.658867703426846e-05,
                                                   0.0004831706881383881,  0.004039663210209929,
                                                   0.02339053703685429,    0.09694582667483201,
                                                   0.28766512919031834,    0.5917271891665682,
                                                   0.7732850377470138,     0.5};
constexpr std::array<double, 11> kTailDenominator = {3.3980731341882656e-06,
                                                     9.171421238300234e-05,
                                                     0.0012145273817188154,
                                                     0.01021764822268632,
                                                     0.0598357151227492,
                                                     0.25294964318913354,
                                                     0.7773129108680884,
                                                     1.7069083338676063,
                                                     2.554058536137338,
                                                     2.3444546362968874,
                                                     1.0};

// exp's Taylor series, whose next term is 2e-16 at ln(2)/2.
constexpr std::array<double, 13> kExpSeries = {1.0 / 479001600,
                                               1.0 / 39916800,
                                               1.0 / 3628800,
                                               1.0 / 362880,
                                               1.0 / 40320,
                                               1.0 / 5040,
                                               1.0 / 720,
                                               1.0 / 120,
                                               1.0 / 24,
                                               1.0 / 6,
                                               1.0 / 2,
                                               1.0,
                                               1.0};

template <std::size_t... k>
inline double horner(const double* coefficients, double x, std::index_sequence<k...>) {
  double value = coefficients[0];
  ((value = value * x + coefficients[k + 1]), ...);
  return value;
}

template <std::size_t size>
inline double polynomial(const std::array<double, size>& highest_first, double x) {
  return horner(highest_first.data(), x, std::make_index_sequence<size - 1>());
}

// exp(-z²/2) for |z| ≤ kFar, as 2^k·exp(r).
inline double bell(double z) {
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr double kLog2High = 0x1.62e42feep-1, kLog2Low = 0x1.a39ef35793c76p-33;
  const double y = -0.5 * z * z;
  double power = y * 1.4426950408889634 + kRounder;
  const double k = power - kRounder;
  std::uint64_t bits;
  std::memcpy(&bits, &power, sizeof bits);
  bits = (bits + 1023) << 52;
  std::memcpy(&power, &bits, sizeof bits);
  return power * polynomial(kExpSeries, y - k * kLog2High - k * kLog2Low);
}

// On an interval with width·max(1, |z|) below this, differences of φ and Q would lose over three
// digits, and a series of eight terms loses none.
constexpr double kNarrow = 0.05;

// With the midpoint m and the half width h, φ(m + ht) = φ(m)·Σ (-t)^k·He_k(m)·h^k/k!.
void expand_narrow(const Lanes& a, const Lanes& z, const Lanes& given_width, Moments& out) {
  const auto narrow = [&](int i) {
    const double width = z[i] - a[i];
    return (width > 0) & (width < kNarrow) & (width * std::abs(z[i]) < kNarrow);
  };
  if (!any_lane(narrow)) return;
  each_lane([&](int i) {
    const bool use = narrow(i);
    const double rough = z[i] - a[i], given = given_width[i];
    const double h = 0.5 * ((given > 0) & (std::abs(given - rough) < 1e-12) ? given : rough);
    const double m = 0.5 * (a[i] + z[i]), mh = m * h, hh = h * h;
    const double t1 = mh, t2 = (mh * t1 - hh) * (1.0 / 2), t3 = (mh * t2 - hh * t1) * (1.0 / 3);
    const double t4 = (mh * t3 - hh * t2) * (1.0 / 4), t5 = (mh * t4 - hh * t3) * (1.0 / 5);
    const double t6 = (mh * t5 - hh * t4) * (1.0 / 6), t7 = (mh * t6 - hh * t5) * (1.0 / 7);
    const double scale = 2 * h * kPeak * bell(m);
    const double mass = 1 + t2 * (1.0 / 3) + t4 * (1.0 / 5) + t6 * (1.0 / 7);
    const double first = t1 * (1.0 / 3) + t3 * (1.0 / 5) + t5 * (1.0 / 7) + t7 * (1.0 / 9);
    const double second = 1.0 / 3 + t2 * (1.0 / 5) + t4 * (1.0 / 7) + t6 * (1.0 / 9);
    out.centre[i] = use ? m : 0;
    out.mass[i] = use ? scale * mass : out.mass[i];
    out.first[i] = use ? -scale * h * first : out.first[i];
    out.second[i] = use ? scale * hh * second : out.second[i];
  });
}

}  // namespace

Normal::Normal(const Lanes& point) {
  z = lanes_of([&](int i) { return clip(point[i], -kFar, kFar); });
  if (!any_lane([&](int i) { return std::abs(z[i]) < kFar; })) {
    density = tail = repeated(0);
    return;
  }
  each_lane([&](int i) {
    const double size = std::abs(z[i]), height = bell(size) * (size < kFar ? 1.0 : 0.0);
    density[i] = kPeak * height;
    tail[i] = height * (polynomial(kTailNumerator, size) / polynomial(kTailDenominator, size));
  });
}

Moments::Moments(const Normal& from, const Normal& to, const Lanes& width) {
  each_lane([&](int i) {
    const double a = from.z[i], z = to.z[i], qa = from.tail[i], qz = to.tail[i];
    centre[i] = 0;
    mass[i] = a > 0 ? qa - qz : (z > 0 ? 1 - qz : qz) - qa;
    first[i] = from.density[i] - to.density[i];
    const double bulk = mass[i] + (a * from.density[i] - z * to.density[i]);
    second[i] = a < z ? bulk : 0;
  });
  expand_narrow(from.z, to.z, width, *this);
}

}  // namespace boxenet::theory
