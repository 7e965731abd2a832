#include "solvers/balancer.hpp"

#include "solvers/total.hpp"

namespace boxenet {
namespace {

// The shares' image is built afresh once those that left it were this many times the rest.
constexpr double kMostCancellation = 16;

// e, or 0 if it is only rounding.
double excess(const Subproblem& sub) {
  const double excess = entries(sub.x).sum() - *sub.penalty.total;
  return std::abs(excess) > 4 * kEpsilon * entries(sub.x).abs().sum() ? excess : 0;
}

}  // namespace

void Balancer::restart() {
  shares_.p.clear();
  caution_ = 1;
}

Spring Balancer::spring(Subproblem& sub) {
  follow_free(sub);
  if (sum_ > 0) {
    sub.multiplier = mean_slope(sub);
    stiffness_ = caution_ * std::max(curvature(sub), 1 / sum_);
  } else {
    sub.refresh();
    stiffness_ = caution_ / entries(sub.inverse).maxCoeff();
  }
  return {stiffness_, sub.multiplier + stiffness_ * excess(sub)};
}

void Balancer::watch(Subproblem& sub, double decrease) {
  follow_free(sub);
  if (sum_ == 0) return;
  const double e = excess(sub);
  const double rise =
      e * (2 * (mean_slope(sub) - sub.multiplier) + e * (curvature(sub) - stiffness_));
  caution_ = rise > 0.5 * decrease ? 2 * caution_ : std::max(1.0, 0.9 * caution_);
}

void Balancer::restore(Subproblem& sub) {
  for (double e = excess(sub); e != 0; e = excess(sub)) {
    follow_free(sub);
    if (sum_ == 0) {
      sub.refresh();
      meet_total(sub.penalty, sub.size(), sub.latest.data(), sub.norm.data(), sub.x.data(),
                 sub.step.data());
      return sub.use(*sub.curvature);
    }
    shift_.p = shares_.p;
    shift_.image = shares_.image;
    shift_.scale(-e / sum_);
    if (!shift_.take(sub)) return;
  }
}

// Gives a share to each free coefficient, and finds the slopes that do not depend on the image.
void Balancer::follow_free(const Subproblem& sub) {
  slopes_.resize(sub.size());
  wanted_.resize(sub.size());
  for_blocks(sub.size(), [&](Index first, Index count) {
    const Penalty::Block terms = sub.penalty.from(first);
    const double *x = &sub.x[first], *base = &sub.base[first], *inverse = &sub.inverse[first];
    double *slopes = &slopes_[first], *wanted = &wanted_[first];
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const double share = inverse[i];
      slopes[i] = base[i] - terms[i].half_slope(x[i], x[i]);
      wanted[i] = terms[i].is_free(x[i]) ? share : 0;
    }
  });
  sum_ = entries(wanted_).sum();
  if (shares_.p.empty() || peak_ > kMostCancellation * sum_) {
    shares_.clear(sub);
    peak_ = 0;
  }
  peak_ = std::max(peak_, sum_);
  for (Index i = 0; i < sub.size(); ++i) {
    if (shares_.p[i] != wanted_[i]) shares_.set(sub, i, wanted_[i]);
  }
}

double Balancer::mean_slope(const Subproblem& sub) const {
  const double* w = shares_.p.data();
  return (dot(w, slopes_.data(), sub.size()) -
          sub.curvature->inner(w, shares_.image.data(), sub.image.data())) /
         sum_;
}

double Balancer::curvature(const Subproblem& sub) const {
  return shares_.curvature(sub) / sum_ / sum_;
}

}  // namespace boxenet
