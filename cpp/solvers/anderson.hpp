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
  // Notes a sweep that went from `old` to the subproblem's x.
  void record(const Subproblem& sub, const Reals& old);
  // Points `ray` from the subproblem's x to the combination.
  void aim(const Subproblem& sub, Ray& ray) const;

 private:
  struct Record {
    Reals step, x, image;  // the step is scaled by the columns' norms
  };

  std::array<Record, kMemory> records_;
  Square products_;  // of the steps
  int count_ = 0, size_ = 0, newest_ = 0;
};

}  // namespace boxenet
