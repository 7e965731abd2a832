// What the theory needs to know of the channel, each in closed form for one Gaussian or atom.
//
// An integrand is built from kInputs settings per lane. `given` writes its kOutputs expectations
// given that X0 comes from the lane's component, and `turns` says where they are not quadratic.
#pragma once

#include "theory/channel.hpp"

namespace boxenet::theory {

// The expectations in the two saddle-point equations, R = E(X̂ - γX0)² and F = c·P(X̂ is free):
// R, ∂R/∂log τ, ∂R/∂log b, F, ∂F/∂log τ, ∂F/∂log b.
struct Balance : Channel {
  using Channel::Channel;
  static constexpr int kOutputs = 6;
  Turns turns() const { return turns_at_knots(); }
  void given(const Components& x0, Lanes* out) const;
};

// E(X̂ - X0)²
struct SquaredError : Channel {
  using Channel::Channel;
  static constexpr int kOutputs = 1;
  Turns turns() const { return turns_at_knots(); }
  void given(const Components& x0, Lanes* out) const;
};

// E η(cW; cλ, l, u) and E e(cW; cλ, l, u).
struct ShrinkAndEnvelope : Channel {
  using Channel::Channel;
  static constexpr int kOutputs = 2;
  Turns turns() const { return turns_at_knots(); }
  void given(const Components& x0, Lanes* out) const;
};

// P(|X̂| ≤ ξ) if `closed`, else P(|X̂| < ξ), and its complement. ξ is the last input.
template <bool closed>
struct Within : Channel {
  static constexpr int kInputs = Channel::kInputs + 1, kOutputs = 2;
  explicit Within(const Lanes* in) : Channel(in), xi(in[Channel::kInputs]) {}
  Turns turns() const;
  void given(const Components& x0, Lanes* out) const;
  Lanes xi;
};

// P(X̂ rounds to another symbol than X0). A tie rounds down.
struct SymbolError : Channel {
  using Channel::Channel;
  static constexpr int kOutputs = 1;
  Turns turns() const { return turns_at_knots(); }
  void given(const Components& x0, Lanes* out) const;
};

// For W = X0 + τN, from w, τ and a centre m: the density of W at w times E[(X0 - m)^k | W = w],
// for k = 0, 1 and 2.
struct Posterior {
  static constexpr int kInputs = 3, kOutputs = 3;
  static constexpr double kHorizon = 13;  // φ is 1e-37 there
  explicit Posterior(const Lanes* in) : w(in[0]), tau(in[1]), centre(in[2]) {}
  Turns turns() const {
    return {
        {w[0], w[0], w[0], w[0]}, 1, tau[0], w[0] - kHorizon * tau[0], w[0] + kHorizon * tau[0]};
  }
  void given(const Components& x0, Lanes* out) const;
  Lanes w, tau, centre;
};

}  // namespace boxenet::theory
