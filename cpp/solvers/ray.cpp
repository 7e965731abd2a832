#include "solvers/ray.hpp"

namespace boxenet {

void Ray::clear(const Subproblem& sub) {
  p.assign(sub.size(), 0);
  image.assign(sub.image.size(), 0);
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

// Finds where p leads, and says whether a bound or kink stops any coefficient on the way.
bool Ray::is_cut(const Subproblem& sub) {
  double cut = 0;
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
    cut += sum;
  });
  return cut > 0;
}

double Ray::descend(Subproblem& sub, double longest) {
  const Index size = sub.size();
  slopes_.resize(size);
  next_.resize(size);
  const double* x = sub.x.data();
  double *next = next_.data(), *step = p.data();

  keep_free(sub);
  const double least = sub.least_curvature * weighted_square(sub.square.data(), step, size);
  const double rate = slope(sub),
               length_ = clip(rate / std::max(curvature(sub), least), -longest, longest);
  promise = rate * length_;
  if (!std::isfinite(length_) || !(promise > 0)) return 0;
  scale(length_);
  // Extrapolation magnifies rounding, which must not leak out of the total.
  const auto entries = [&](const double* v) { return Eigen::ArrayXd::Map(v, size); };
  if (sub.penalty.total && std::abs(entries(step).sum()) > 1e-13 * entries(x).abs().sum()) return 0;

  if (is_cut(sub)) {
    double share = 1;
    for (Index i = 0; i < size; ++i) {
      if (next[i] == x[i] + step[i]) continue;
      share = std::min(share, (next[i] - x[i]) / step[i]);
      if (!sub.penalty.total) set(sub, i, next[i] - x[i]);
    }
    if (sub.penalty.total) {
      for (Index i = 0; i < size; ++i) {
        if ((next[i] - x[i]) / step[i] > share) next[i] = x[i] + share * step[i];
      }
      scale(share);
    }
    if (!(2 * slope(sub) - curvature(sub) > 0)) return 0;
  }
  sub.move_to(next, image.data());
  return length_;
}

}  // namespace boxenet
