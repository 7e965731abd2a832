#include "solvers/ray.hpp"

namespace boxenet {

void Ray::clear(const Subproblem& sub) {
  p.assign(sub.size(), 0);
  image.assign(sub.image.size(), 0);
  magnification = 1;
}

void Ray::project(const Subproblem& sub) {
  for (Index i = 0; i < sub.size(); ++i) {
    if (p[i] != 0) sub.curvature->add(i, p[i], image.data());
  }
}

void Ray::set(const Subproblem& sub, Index slot, double value) {
  sub.curvature->add(slot, value - p[slot], image.data());
  p[slot] = value;
}

void Ray::scale(double factor) {
  for (double& entry : p) entry *= factor;
  for (double& entry : image) entry *= factor;
}

// At length t the objective has fallen by 2·t·slope - t²·curvature.
double Ray::slope(const Subproblem& sub) const {
  return dot(p.data(), slopes_.data(), sub.size()) -
         sub.curvature->inner(p.data(), image.data(), sub.image.data());
}

double Ray::curvature(const Subproblem& sub) const {
  return sub.curvature->inner(p.data(), image.data(), image.data()) +
         weighted_square(sub.l2.data(), p.data(), sub.size());
}

// Finds the slopes, and takes the coefficients that are not free out of p.
void Ray::keep_free(const Subproblem& sub) {
  slopes_.resize(sub.size());
  next_.resize(sub.size());
  for_blocks(sub.size(), [&](Index first, Index count) {
    const Penalty::Block terms = sub.penalty.from(first);
    const double *x = &sub.x[first], *base = &sub.base[first], *step = &p[first],
                 nu = sub.multiplier;
    double *slopes = &slopes_[first], *strays = &next_[first], sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < count; ++i) {
      slopes[i] = base[i] - nu - terms[i].half_slope(x[i], x[i]);
      const double size = std::abs(step[i]);
      sum += strays[i] = terms[i].is_free(x[i]) ? 0 : size;
    }
    for (Index i = 0; sum > 0 && i < count; ++i) {
      if (strays[i] != 0) set(sub, first + i, 0);
    }
  });
}

// Stops each coefficient at its first bound or kink, and says whether any met one.
bool Ray::cut(const Subproblem& sub) {
  next_.resize(sub.size());
  bool met = false;
  for_blocks(sub.size(), [&](Index first, Index count) {
    const Penalty::Block terms = sub.penalty.from(first);
    const double *x = &sub.x[first], *step = &p[first];
    double *next = &next_[first], sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < count; ++i) {
      const Interval piece = terms[i].piece(x[i]);
      next[i] = clip(x[i] + step[i], piece.low, piece.high);
      sum += std::abs(next[i] - (x[i] + step[i]));
    }
    met |= sum > 0;
    for (Index i = 0; sum > 0 && i < count; ++i) {
      if (next[i] != x[i] + step[i]) set(sub, first + i, next[i] - x[i]);
    }
  });
  return met;
}

double Ray::descend(Subproblem& sub, double longest) {
  keep_free(sub);
  const double least =
      sub.least_curvature * weighted_square(sub.square.data(), p.data(), sub.size());
  const double rate = slope(sub),
               multiple = clip(rate / std::max(curvature(sub), least), -longest, longest);
  promise = rate * multiple;
  if (!std::isfinite(multiple) || !(promise > 0)) return 0;
  scale(multiple);
  if (cut(sub) && !(2 * slope(sub) - curvature(sub) > 0)) return 0;
  sub.move_to(next_.data(), image.data(), std::abs(multiple) * magnification);
  return multiple;
}

bool Ray::take(Subproblem& sub) {
  const bool met = cut(sub);
  sub.move_to(next_.data(), image.data());
  return met;
}

}  // namespace boxenet
