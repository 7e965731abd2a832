#include "solvers/shuffler.hpp"

namespace boxenet {
namespace {

// Sweeps whose gains fall more quickly than the first rate are left alone. A fixed order is
// expected to reach the second, as it does on tomography.
constexpr double kQuickRate = 0.1, kFixedRate = 0.57;

// Sweeps that cost less than this on their columns are left alone too.
constexpr double kLeastCost = 2e4;

// Random orders are tried once a shared direction has this many times the curvature of a column.
constexpr double kLeastStiffness = 3;

// From this typical cosine on, the two kinds of order take turns, whichever is quicker. Below
// it, a second try cost tomography a third more sweeps.
constexpr double kDominantCosine = 0.17;

// A rate is judged over so many sweeps. Extrapolation needs more to get going.
constexpr double kShuffledSweeps = 4, kFixedSweeps = 12;

// The samples take one free column in so many, or more to reach the second number.
constexpr Index kColumnsPerSampled = 4, kLeastSampled = 64;

// The mean and variance of the free columns' cosines. A sample of the later slots is read against
// the sum of one of the earlier, since neighbours may be alike for other reasons.
std::pair<double, double> sample_cosines(const Subproblem& sub, Index free, Ray& ray) {
  const Index apart = std::clamp<Index>(free / kLeastSampled, 1, kColumnsPerSampled);
  Indices added, read;
  for (Index i = 0, k = 0; i < sub.size(); ++i) {
    if (sub.is_free(i) && k++ % apart == 0) (2 * k <= free ? added : read).push_back(i);
  }
  ray.clear(sub);
  for (Index i : added) ray.set(sub, i, std::sqrt(sub.inverse[i]));
  double sum = 0, squares = 0;
  for (Index i : read) {
    const double cosines = sub.curvature->read(i, ray.image.data()) * std::sqrt(sub.inverse[i]);
    sum += cosines;
    squares += cosines * cosines;
  }
  const double pairs = 1.0 * length(added) * length(read);
  return {sum / pairs, std::max(0.0, squares - sum * sum / length(read)) / pairs};
}

}  // namespace

const Indices& Shuffler::order(const Subproblem& sub, bool everywhere) {
  order_.clear();
  for (Index i = 0; i < sub.size(); ++i) {
    if (!everywhere && !sub.is_free(i)) continue;
    order_.push_back(i);
    std::swap(order_.back(), order_[random_() % order_.size()]);
  }
  return order_;
}

void Shuffler::watch(const Subproblem& sub, Index free, double rate, Ray& ray) {
  if (has_tried_) return judge(rate);
  if (rate < kQuickRate || free <= std::max<double>(2 * measured_, kLeastStiffness)) return;
  // With under two entries in a row, no direction can be that stiff.
  if (free * sub.curvature->column_cost() < kLeastCost + 2 * length(sub.image)) return;
  measured_ = free;
  // The mean shows a direction that all have with one sign, and the variance those of mixed signs.
  const auto [mean, variance] = sample_cosines(sub, free, ray);
  is_on_ = has_tried_ = free * (mean + variance) > kLeastStiffness;
  is_dominated_ = is_on_ && mean + std::sqrt(variance) > kDominantCosine;
  other_pace_ = std::log(kFixedRate);
}

void Shuffler::judge(double rate) {
  // The first sweep of a kind finds what the other kind is poor at.
  if (sweeps_++ == 0 || !(is_on_ || is_dominated_)) return;
  const double span = is_on_ ? kShuffledSweeps : kFixedSweeps;
  pace_ += (std::log(clip(rate, 0.01, 100)) - pace_) / std::min<double>(sweeps_ - 1, span);
  if (sweeps_ <= span || pace_ <= other_pace_) return;
  is_on_ = !is_on_;
  other_pace_ = pace_;
  sweeps_ = 0;
}

}  // namespace boxenet
