#include "solvers/trend.hpp"

#include <utility>

namespace boxenet {
namespace {

// A larger t would only magnify rounding.
constexpr double kFarthest = 1e3;

// `last` becomes `now`, and `fall` what it was less that.
void follow(Reals& last, const Reals& now, Reals& fall) {
  fall.swap(last);
  last = now;
  add_line(now.data(), -1, length(fall), fall.data());
}

}  // namespace

void Trend::note(const Reals& residual, const Reals& correlation, double error) {
  if (residual_.empty()) correlation_.clear();
  follow(residual_, residual, between_);
  follow(correlation_, correlation, response_);
  response_error_ = std::exchange(error_, error) + error;
}

double Trend::estimate(State& state) const {
  const Index m = length(residual_);
  const auto since = entries(residual_) - entries(state.residual);
  const double square = since.square().sum();
  const double rounding = correlation_noise(state.residual_squared, state.target_squared);
  const auto bound = [&](double t, double explained) {
    return std::sqrt(std::max(0.0, square - explained) + 4 * m * kEpsilon * square) + error_ +
           rounding + std::abs(t) * (response_error_ + rounding);
  };
  state.correlation = correlation_;
  if (between_.empty()) return bound(0, 0);
  const double inner = (since * entries(between_)).sum(),
               t = inner / entries(between_).square().sum();
  if (!(std::abs(t) < kFarthest && bound(t, t * inner) < bound(0, 0))) return bound(0, 0);
  add_line(response_.data(), -t, length(response_), state.correlation.data());
  return bound(t, t * inner);
}

}  // namespace boxenet
