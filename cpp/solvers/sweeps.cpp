#include "solvers/sweeps.hpp"

#include "solvers/total.hpp"

namespace boxenet {
namespace {

int knob(const char* name, int fallback) {
  const char* text = getenv(name);
  return text ? atoi(text) : fallback;
}
const int kDirections = knob("DIRS", 3), kSymmetric = knob("SYM", 0);

// Solves a small system in place, and gives 0 to unknowns that depend on earlier ones.
template <int N>
void solve_small(double (&m)[N][N], double (&v)[N], int size) {
  double original[N];
  for (int a = 0; a < size; ++a) original[a] = m[a][a];
  for (int a = 0; a < size; ++a) {
    if (!(m[a][a] > 1e-10 * original[a])) m[a][a] = kInfinity;
    for (int b = a + 1; b < size; ++b) {
      const double ratio = m[a][b] / m[a][a];
      for (int c = b; c < size; ++c) m[b][c] -= ratio * m[a][c];
      v[b] -= ratio * v[a];
    }
  }
  for (int a = size - 1; a >= 0; --a) {
    for (int b = a + 1; b < size; ++b) v[a] -= m[a][b] * v[b];
    v[a] /= m[a][a];
  }
}

double weighted_dot(const double* weights, const double* p, const double* q, Index size) {
  lanes::Pack sum = lanes::Pack::Zero();
  lanes::each(0, size, [&](Index at, auto io) {
    sum += io.load(weights + at) * io.load(p + at) * io.load(q + at);
  });
  return sum.sum();
}

void subtract_from(const std::vector<double>& minuend, std::vector<double>& v) {
  for (Index i = 0; i < length(v); ++i) v[i] = minuend[i] - v[i];
}

}  // namespace

void Sweeper::restart(const Subproblem& sub) {
  held_ = 0;
  sweeps_ = 0;
  stiffness_ = 1;
  slopes_.resize(sub.size());
}

void Sweeper::follow(Subproblem& sub, const std::vector<double>& direction) {
  Direction& newest = directions_[0];
  newest.p = direction;
  newest.image.assign(sub.image.size(), 0);
  for (Index i = 0; i < sub.size(); ++i) {
    if (!sub.is_free(i)) newest.p[i] = 0;
    if (newest.p[i] != 0) sub.curvature->add(i, newest.p[i], newest.image.data());
  }
  held_ = 1;
  extrapolate(sub);
  held_ = 0;
}

Sweep Sweeper::sweep(Subproblem& sub, bool everywhere) {
  held_ = std::min(held_ + 1, kDirections);
  std::rotate(directions_.begin(), directions_.begin() + held_ - 1, directions_.begin() + held_);
  Direction& newest = directions_[0];
  newest.p = sub.x;
  newest.image = sub.image;
  Sweep sweep = sub.penalty.total ? gradient_pass(sub) : coordinate_pass(sub, everywhere);
  if (kSymmetric == 1) {
    ++sweeps_;
    const Sweep back = coordinate_pass(sub, false);
    sweep.cost += back.cost;
    sweep.decrease += back.decrease;
  }
  ++sweeps_;
  // While many coefficients still come and go, earlier steps say little.
  if (sweep.changes * (sub.penalty.total ? sub.size() : 4) > sweep.free || sweep.decrease == 0) {
    held_ = 0;
    return sweep;
  }
  subtract_from(sub.x, newest.p);
  subtract_from(sub.image, newest.image);
  if (confine(sub)) sweep.decrease += extrapolate(sub);
  sweep.cost += 100 + 2.0 * (length(sub.image) + sub.size());
  return sweep;
}

Sweep Sweeper::coordinate_pass(Subproblem& sub, bool everywhere) {
  Sweep sweep;
  const Curvature& curvature = *sub.curvature;
  double* image = sub.image.data();
  const bool backwards = kSymmetric && sweeps_ % 2;
  for (Index k = 0, size = sub.size(); k < size; ++k) {
    const Index i = backwards ? size - 1 - k : k;
    const Term g = sub.term(i);
    const double x = sub.x[i];
    const bool was_free = g.is_free(x);
    if (!(everywhere | was_free)) continue;
    const double pull = sub.base[i] + sub.square[i] * x - curvature.read(i, image);
    const double next = g.minimiser(pull, sub.inverse[i]), change = next - x;
    const bool free = g.is_free(next);
    sweep.free += free;
    if (change == 0) continue;
    curvature.add(i, change, image);
    sub.set(i, next);
    sweep.decrease += change * change * (sub.square[i] + g.l2);
    sweep.changes += !(free & was_free) | ((g.l1 > 0) & (next * x < 0));
  }
  sweep.cost = (sweep.free + sweep.changes) * curvature.column_cost() + 3.0 * sub.size();
  return sweep;
}

// Under Σx = total no coefficient can move alone, so all take one proximal gradient step, in the
// metric stiffness·diag(AᵀA). The stiffness doubles until it covers the curvature met.
Sweep Sweeper::gradient_pass(Subproblem& sub) {
  Sweep sweep;
  const Index size = sub.size();
  sub.refresh();
  for (auto* values : {&pull_, &inverse_, &next_, &trial_.p}) values->resize(size);
  for (stiffness_ = std::max(1.0, 0.9 * stiffness_);; stiffness_ *= 2) {
    for (Index i = 0; i < size; ++i) {
      pull_[i] = sub.latest[i] + stiffness_ * sub.square[i] * sub.x[i];
      inverse_[i] = 1 / (stiffness_ * sub.square[i] + sub.l2[i]);
    }
    sub.multiplier = proximal_point(sub.penalty, size, pull_.data(), inverse_.data(),
                                    sub.multiplier, next_.data());
    trial_.image.assign(sub.image.size(), 0);
    for (Index i = 0; i < size; ++i) {
      trial_.p[i] = next_[i] - sub.x[i];
      if (trial_.p[i] != 0) sub.curvature->add(i, trial_.p[i], trial_.image.data());
    }
    const double *p = trial_.p.data(), *image = trial_.image.data();
    sweep.decrease = stiffness_ * weighted_dot(sub.square.data(), p, p, size);
    sweep.cost += size * (sub.curvature->column_cost() + 20);
    if (stiffness_ > size || sub.curvature->inner(p, image, image) <= sweep.decrease) break;
  }
  for (Index i = 0; i < size; ++i) {
    const bool was_free = sub.is_free(i), crossed = sub.l1[i] > 0 && next_[i] * sub.x[i] < 0;
    sub.set(i, next_[i]);
    sweep.free += sub.is_free(i);
    sweep.changes += trial_.p[i] != 0 && (crossed || !was_free || !sub.is_free(i));
  }
  add_line(trial_.image.data(), 1, length(sub.image), sub.image.data());
  return sweep;
}

// Takes the coefficients that are no longer free out of every direction.
bool Sweeper::confine(const Subproblem& sub) {
  for (int a = 0; a < held_; ++a) {
    Direction& direction = directions_[a];
    int strays = 0;
    for (Index i = 0; i < sub.size(); ++i) strays |= (direction.p[i] != 0) & !sub.is_free(i);
    if (strays && sub.penalty.total) held_ = a;
    for (Index i = 0; strays && i < sub.size(); ++i) {
      if (direction.p[i] == 0 || sub.is_free(i)) continue;
      sub.curvature->add(i, -direction.p[i], direction.image.data());
      direction.p[i] = 0;
    }
  }
  return held_ > 0;
}

// Minimises over the span of the directions, as if no bound or kink lay in the way.
double Sweeper::extrapolate(Subproblem& sub) {
  const Index size = sub.size(), image_size = length(sub.image);
  for (Index i = 0; i < size; ++i) {
    slopes_[i] = sub.base[i] - sub.multiplier - sub.term(i).half_slope(sub.x[i], sub.x[i]);
  }
  double curvatures[kMostDirections][kMostDirections], amounts[kMostDirections];
  for (int a = 0; a < held_; ++a) {
    const double *p = directions_[a].p.data(), *image = directions_[a].image.data();
    amounts[a] = dot(p, slopes_.data(), size) - sub.curvature->inner(p, image, sub.image.data());
    for (int b = a; b < held_; ++b) {
      curvatures[a][b] = sub.curvature->inner(p, image, directions_[b].image.data()) +
                         weighted_dot(sub.l2.data(), p, directions_[b].p.data(), size);
    }
  }
  solve_small(curvatures, amounts, held_);

  trial_.p.assign(size, 0);
  trial_.image.assign(image_size, 0);
  const auto amount = [&](Index a) { return amounts[a]; };
  add_combination(
      held_, [&](Index a) -> const double* { return directions_[a].p.data(); }, amount, size,
      trial_.p.data());
  add_combination(
      held_, [&](Index a) -> const double* { return directions_[a].image.data(); }, amount,
      image_size, trial_.image.data());
  const double decrease = take(sub, trial_);
  if (decrease > 0) {
    add_line(trial_.p.data(), 1, size, directions_[0].p.data());
    add_line(trial_.image.data(), 1, image_size, directions_[0].image.data());
  } else {
    held_ = 1;
  }
  return decrease;
}

// Takes the step with each coefficient stopped at its first bound or kink, if that still descends.
// Under a total, the whole step stops at the first of them.
double Sweeper::take(Subproblem& sub, Direction& step) {
  const Index size = sub.size();
  double *p = step.p.data(), *image = step.image.data();
  next_.resize(size);
  int stopped = 0;
  for (Index i = 0; i < size; ++i) {
    const Interval piece = sub.term(i).piece(sub.x[i]);
    next_[i] = clip(sub.x[i] + p[i], piece.low, piece.high);
    stopped |= next_[i] != sub.x[i] + p[i];
  }
  double share = 1;
  for (Index i = 0; stopped && i < size; ++i) {
    if (next_[i] == sub.x[i] + p[i]) continue;
    const double allowed = next_[i] - sub.x[i];
    if (sub.penalty.total) {
      share = std::min(share, allowed / p[i]);
    } else {
      sub.curvature->add(i, allowed - p[i], image);
      p[i] = allowed;
    }
  }
  if (share < 1) {
    for (double& entry : step.image) entry *= share;
    for (Index i = 0; i < size; ++i) {
      if (share * p[i] / (next_[i] - sub.x[i]) < 1) next_[i] = sub.x[i] + share * p[i];
      p[i] *= share;
    }
  }
  const double decrease =
      2 * (dot(p, slopes_.data(), size) - sub.curvature->inner(p, image, sub.image.data())) -
      sub.curvature->inner(p, image, image) - weighted_dot(sub.l2.data(), p, p, size);
  if (!(decrease > 0)) return 0;
  for (Index i = 0; i < size; ++i) sub.set(i, next_[i]);
  add_line(image, 1, length(sub.image), sub.image.data());
  return decrease;
}

}  // namespace boxenet
