// Anderson extrapolation: of the points that recent sweeps reached, the affine combination whose
// sweeps' steps cancel best.
#pragma once

#include "solvers/ray.hpp"

namespace boxenet {

class Anderson {
 public:
  // On the Gram matrices of five problems, 8 points took about half the sweeps of 3 on the worst.
  static constexpr int kMemory = 8;

  using Square = Eigen::Matrix<double, kMemory, kMemory>;
  using Weights = Eigen::Matrix<double, kMemory, 1>;
  // The weights, which sum to 1, from the inner products of the first `count` steps.
  static Weights weights(const Square& products, int count);

  int size() const { return size_; }
  void clear() { count_ = size_ = newest_ = 0; }
  // Until it is cleared, it builds each image afresh.
  void drop_images() { keeps_images_ = false; }
  // Notes the sweep that led to the subproblem's x, and takes over the storage of its step.
  void record(const Subproblem& sub, Reals& step);
  // Points `ray` from the subproblem's x to the combination.
  void aim(const Subproblem& sub, Ray& ray) const;

 private:
  struct Record {
    Reals step, x, image;  // the step is scaled by the columns' norms
  };

  std::array<Record, kMemory> records_;
  Square products_;  // of the steps
  int count_ = 0, size_ = 0, newest_ = 0;
  bool keeps_images_ = true;
};

// Sweeps that go without extrapolation because it was in vain, twice as many each time.
class Rests {
 public:
  void watch(bool gained) {
    if (gained) {
      *this = {};
    } else if (++vain_ >= kMostVain) {
      vain_ = 0;
      left_ = next_;
      next_ = std::min(2 * next_, kLongest);
    }
  }
  // Says whether this sweep is one of them.
  bool take() { return left_ > 0 && left_--; }

 private:
  static constexpr int kMostVain = 2;
  static constexpr Index kLongest = 64;

  int vain_ = 0;
  Index left_ = 0, next_ = 8;
};

}  // namespace boxenet
