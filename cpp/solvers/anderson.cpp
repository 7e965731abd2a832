#include "solvers/anderson.hpp"

#include <Eigen/Cholesky>

namespace boxenet {
namespace {

// So many sweeps use half of the memory. A quick solve gains less from the rest than it pays for
// the room in the cache.
constexpr int kEarlySweeps = 20;

// For each entry, of keeping and combining images. On short columns of a tall matrix it is less
// work to build one afresh.
constexpr double kImageCost = 4;

}  // namespace

void Anderson::record(const Subproblem& sub, Reals& step) {
  const int memory = count_ < kEarlySweeps ? kMemory / 2 : kMemory;
  newest_ = count_++ ? (newest_ + 1) % memory : 0;
  size_ = std::max(size_, newest_ + 1);
  Record& record = records_[newest_];
  record.step.swap(step);
  record.x = sub.x;
  if (count_ == 1)
    keeps_images_ = sub.size() * sub.curvature->column_cost() > kImageCost * length(sub.image);
  if (keeps_images_) record.image = sub.image;

  for (int k = 0; k < size(); ++k) {
    products_(k, newest_) = products_(newest_, k) =
        dot(record.step.data(), records_[k].step.data(), sub.size());
  }
}

Anderson::Weights Anderson::weights(const Square& products, int count) {
  Square system = Square::Identity();
  system.topLeftCorner(count, count) = products.topLeftCorner(count, count);
  system.diagonal() *= 1 + 1e-10;  // steps become parallel as one slow direction takes over
  Weights ones = Weights::Zero();
  ones.head(count).setOnes();
  const Weights found = system.llt().solve(ones);
  return found / found.sum();
}

void Anderson::aim(const Subproblem& sub, Ray& ray) const {
  const Weights found = weights(products_, size());
  const auto combine = [&](Reals Record::* part, const Reals& from, Reals& sum) {
    sum.resize(from.size());
    const double* points[kMemory];
    for (int k = 0; k < size(); ++k) points[k] = (records_[k].*part).data();
    lanes::each(0, length(from), [&](Index at, auto io) {
      // Differences, so that a coefficient that has not moved gets exactly 0.
      const lanes::Pack here = io.load(from.data() + at);
      lanes::Pack total = lanes::Pack::Zero();
      for (int k = 0; k < size(); ++k) {
        if (k != newest_) total += found[k] * (io.load(points[k] + at) - here);
      }
      io.store(total, sum.data() + at);
    });
  };
  combine(&Record::x, sub.x, ray.p);
  const double weight = 2 * (found.cwiseAbs().sum() - std::abs(found[newest_]));
  ray.magnification = keeps_images_ ? weight * sub.magnification : 1;
  if (keeps_images_) return combine(&Record::image, sub.image, ray.image);
  ray.image.assign(sub.image.size(), 0);
  ray.project(sub);
}

}  // namespace boxenet
