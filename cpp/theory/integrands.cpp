#include "theory/integrands.hpp"

namespace boxenet::theory {

// On a free piece ∂X̂/∂log b = c(W - X̂), and a knot moves by X̂ - W. The derivatives in τ follow
// from the heat equation, ∂/∂τ² = ½ ∂²/∂W².
void Balance::given(const Components& x0, Lanes* out) const {
  const Response response(*this, x0);
  Lanes R = lanes_of([&](int i) { return gamma[i] * gamma[i] * response.doubt(i); });
  Lanes R_tau{}, R_b{}, P{}, P_tau{}, P_b{};

  const auto add_knot = [&](int knot, const Normal& at, const Line& error) {
    const double side = knot < 2 ? -1 : 1, sign = knot % 2 ? -1 : 1;
    const Lanes& level = knot_level(knot);
    each_lane([&](int i) {
      const double density = sign * at.density[i] * response.inverse_s[i];
      R_tau[i] += density * (error.p[i] + error.q[i] * at.z[i]);
      P_tau[i] += density * at.z[i] * response.inverse_s[i];
      P_b[i] += density * clip(lag(i, level[i], side), -kHuge, kHuge);
    });
  };

  response.each_piece([&](int piece, const Normal& from, const Normal& to, const Moments& moments) {
    const Line error = response.error(piece, fade);
    each_lane([&](int i) { R[i] += moments.square(i, error.p[i], error.q[i]); });
    if (piece % 2 == 0) return;
    each_lane([&](int i) {
      const double slope = odds[i] * gain[i] * response.s[i];
      P[i] += moments.mass[i];
      R_b[i] += moments.product(i, error.p[i], error.q[i], -error.p[i], slope);
    });
    add_knot(piece - 1, from, error);
    add_knot(piece, to, error);
  });

  each_lane([&](int i) {
    const double c = gain[i], tau2 = tau[i] * tau[i];
    out[0][i] = R[i];
    out[1][i] = 2 * tau2 * c * (c * P[i] + R_tau[i]);
    out[2][i] = 2 * c * R_b[i];
    out[3][i] = c * P[i];
    out[4][i] = c * tau2 * P_tau[i];
    out[5][i] = c * (odds[i] * c * P[i] + P_b[i]);
  });
}

void SquaredError::given(const Components& x0, Lanes* out) const {
  const Response response(*this, x0);
  Lanes total = lanes_of([&](int i) { return response.doubt(i); });
  response.each_piece([&](int piece, const Normal&, const Normal&, const Moments& moments) {
    const Line error = response.error(piece, Lanes{});
    each_lane([&](int i) { total[i] += moments.square(i, error.p[i], error.q[i]); });
  });
  out[0] = total;
}

// With a = cW and t = cλ, η is a ∓ t on a free piece, so that e = t²/2 + t|η| is a line. On a flat
// piece it is a parabola.
void ShrinkAndEnvelope::given(const Components& x0, Lanes* out) const {
  const Response response(*this, x0);
  const Lanes a = lanes_of([&](int i) { return gain[i] * gamma[i] * x0.mean[i]; });
  const Lanes slope = lanes_of([&](int i) { return gain[i] * response.s[i]; });
  const Lanes t = lanes_of([&](int i) { return gain[i] * lambda[i]; });
  Lanes eta{}, e{};
  response.each_piece([&](int piece, const Normal&, const Normal&, const Moments& moments) {
    if (piece % 2) {
      const double side = piece - 2;
      each_lane([&](int i) {
        const double mean = moments.line(i, a[i] - side * t[i], slope[i]);
        eta[i] += mean;
        e[i] += t[i] * (0.5 * t[i] * moments.mass[i] + side * mean);
      });
    } else {
      const Lanes& level = flat_level(piece);
      each_lane([&](int i) {
        const double mean = level[i] * moments.mass[i];
        eta[i] += mean;
        e[i] += 0.5 * moments.square(i, a[i] - level[i], slope[i]) + t[i] * std::abs(mean);
      });
    }
  });
  out[0] = eta;
  out[1] = e;
}

template <bool closed>
Turns Within<closed>::turns() const {
  const double w = xi[0] + lag(0, xi[0], 1);
  return {{-w, w, w, w}, gamma[0], tau[0]};
}

template <bool closed>
void Within<closed>::given(const Components& x0, Lanes* out) const {
  const Response response(*this, x0);
  const Normal from(lanes_of(
      [&](int i) { return closed ? response.z_from(i, -xi[i]) : response.z_above(i, -xi[i]); }));
  const Normal to(lanes_of([&](int i) {
    const double z = closed ? response.z_above(i, xi[i]) : response.z_from(i, xi[i]);
    return z > from.z[i] ? z : from.z[i];
  }));
  out[0] = Moments(from, to).mass;
  out[1] = lanes_of([&](int i) { return from.below(i) + to.above(i); });
}

template struct Within<true>;
template struct Within<false>;

void SymbolError::given(const Components& x0, Lanes* out) const {
  const Response response(*this, x0);
  const Normal from(lanes_of([&](int i) { return response.z_above(i, x0.floor[i]); }));
  const Normal to(lanes_of([&](int i) { return response.z_above(i, x0.ceiling[i]); }));
  out[0] = lanes_of([&](int i) { return from.below(i) + to.above(i); });
}

void Posterior::given(const Components& x0, Lanes* out) const {
  const Lanes inverse_s =
      lanes_of([&](int i) { return 1 / std::sqrt(x0.variance[i] + tau[i] * tau[i]); });
  const Normal at(lanes_of([&](int i) { return (w[i] - x0.mean[i]) * inverse_s[i]; }));
  each_lane([&](int i) {
    const double density = at.density[i] * inverse_s[i], share = tau[i] * inverse_s[i];
    const double offset = (x0.mean[i] - centre[i]) + x0.variance[i] * inverse_s[i] * at.z[i];
    out[0][i] = density;
    out[1][i] = density * offset;
    out[2][i] = density * (offset * offset + x0.variance[i] * share * share);
  });
}

}  // namespace boxenet::theory
