// The scalar problem that one coordinate of the Box-Elastic Net behaves like:
//
//   W = γX0 + τN,     X̂ = η(cW; cλ, l, u),     c = b/(b + l2),     λ = l1/2b
//
// As a function of W, X̂ has five pieces between four knots. Pieces 0, 2 and 4 are flat, at l, η(0)
// and u. Pieces 1 and 3 are free, with X̂ = c(W ± λ). Any of them may be empty.
#pragma once

#include <cmath>

#include "core/shrink.hpp"
#include "theory/measure.hpp"
#include "theory/normal.hpp"

namespace boxenet::theory {

// Stands for infinity where it may be multiplied by 0.
inline constexpr double kHuge = 1e300;

struct Channel {
  static constexpr int kInputs = 7;  // τ, b, ε², l1, l2, lower, upper

  explicit Channel(const Lanes* in) : tau(in[0]) {
    each_lane([&](int i) {
      const double b = in[1][i], eps2 = in[2][i];
      gamma[i] = std::sqrt(1 - eps2);
      fade[i] = eps2 / (1 + gamma[i]);
      lambda[i] = clip(0.5 * in[3][i] / b, 0, kHuge);
      odds[i] = clip(in[4][i] / b, 0, kHuge);
      gain[i] = 1 / (1 + odds[i]);
      lower[i] = clip(in[5][i], -kHuge, kHuge);
      upper[i] = clip(in[6][i], -kHuge, kHuge);
      middle[i] = shrink(0, 0, lower[i], upper[i]);
    });
  }

  // X̂ on a flat piece, and at a knot. Knot k lies between pieces k and k + 1.
  const Lanes& flat_level(int piece) const {
    return piece == 0 ? lower : piece == 2 ? middle : upper;
  }
  const Lanes& knot_level(int knot) const { return flat_level((knot + 1) / 2 * 2); }

  // W - X̂ where X̂ reaches x, on the given side (±1) of 0.
  double lag(int i, double x, double side) const { return x * odds[i] + side * lambda[i]; }

  Turns turns_at_knots() const {
    Turns turns{{}, gamma[0], tau[0]};
    for (int k = 0; k < 4; ++k) {
      const double x = knot_level(k)[0];
      const bool exists = k < 2 ? lower[0] < 0 : upper[0] > 0;
      turns.points[k] = exists ? x + lag(0, x, k < 2 ? -1 : 1) : kInfinity;
    }
    return turns;
  }

  // 1 - γ and 1/c - 1 are kept in their own right: at a high SNR, τ is as small as they are.
  Lanes tau, gamma, fade, lambda, odds, gain, lower, upper, middle;
};

// p + qZ
struct Line {
  Lanes p, q;
};

// The channel fed by a component N(μ, v), so that W = γμ + sZ with Z standard normal.
struct Response {
  Response(const Channel& channel, const Components& x0) : channel(channel), x0(x0) {
    each_lane([&](int i) {
      const double gamma = channel.gamma[i], tau = channel.tau[i];
      s[i] = std::sqrt(gamma * gamma * x0.variance[i] + tau * tau);
      inverse_s[i] = 1 / s[i];
    });
  }

  // Z where X̂ reaches x, on the given side of 0.
  double z_at(int i, double x, double side) const {
    const double mu = x0.mean[i];
    return ((x - mu) + channel.fade[i] * mu + channel.lag(i, x, side)) * inverse_s[i];
  }

  // The Z above which X̂ > x.
  double z_above(int i, double x) const {
    const double z = z_at(i, x, x < 0 ? -1 : 1);
    return x < channel.lower[i] ? -kFar : x >= channel.upper[i] ? kFar : z;
  }

  // The Z above which X̂ ≥ x.
  double z_from(int i, double x) const {
    const double z = z_at(i, x, x > 0 ? 1 : -1);
    return x <= channel.lower[i] ? -kFar : x > channel.upper[i] ? kFar : z;
  }

  Normal knot(int k) const {
    const Lanes& level = channel.knot_level(k);
    const Lanes& bound = k < 2 ? channel.lower : channel.upper;
    const double side = k < 2 ? -1 : 1;
    return Normal(lanes_of([&](int i) {
      const double z = z_at(i, level[i], side);
      return side * bound[i] > 0 ? z : side * kFar;
    }));
  }

  Lanes free_width(int piece) const {
    const Lanes &low = channel.flat_level(piece - 1), &high = channel.flat_level(piece + 1);
    return lanes_of(
        [&](int i) { return (high[i] - low[i]) * (1 + channel.odds[i]) * inverse_s[i]; });
  }

  // Calls visit(piece, from, to, moments) for each piece that is not empty in every lane.
  template <class Visit>
  void each_piece(Visit&& visit) const {
    static const Normal start(repeated(-kFar)), end(repeated(kFar));
    const Normal knots[] = {knot(0), knot(1), knot(2), knot(3)};
    for (int piece = 0; piece < 5; ++piece) {
      const Normal& from = piece == 0 ? start : knots[piece - 1];
      const Normal& to = piece == 4 ? end : knots[piece];
      if (!any_lane([&](int i) { return from.z[i] < to.z[i]; })) continue;
      visit(piece, from, to, Moments(from, to, piece % 2 ? free_width(piece) : Lanes{}));
    }
  }

  // X̂ - (1 - fade)·E[X0 | W] on a piece. Its square has none of the cancellation of raw moments.
  Line error(int piece, const Lanes& fade) const {
    Line line;
    if (piece % 2 == 0) {
      const Lanes& level = channel.flat_level(piece);
      each_lane([&](int i) {
        line.p[i] = (level[i] - x0.mean[i]) + fade[i] * x0.mean[i];
        line.q[i] = (fade[i] - 1) * channel.gamma[i] * x0.variance[i] * inverse_s[i];
      });
    } else {
      const double side = piece - 2;
      each_lane([&](int i) {
        const double c = channel.gain[i], gamma = channel.gamma[i], tau = channel.tau[i];
        const double shortfall = (channel.fade[i] - fade[i]) + gamma * channel.odds[i] * c;
        line.p[i] = -shortfall * x0.mean[i] - side * c * channel.lambda[i];
        line.q[i] = (c * tau * tau - shortfall * gamma * x0.variance[i]) * inverse_s[i];
      });
    }
    return line;
  }

  // Var(X0 | W)
  double doubt(int i) const {
    const double share = channel.tau[i] * inverse_s[i];
    return x0.variance[i] * share * share;
  }

  const Channel& channel;
  const Components& x0;
  Lanes s, inverse_s;
};

}  // namespace boxenet::theory
