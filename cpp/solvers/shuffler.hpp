// When sweeps should take a new random order each time. If the columns share a strong direction, as
// counts, indicators and a few factors do, a fixed order converges slowly (Sun and Ye 2021). Random
// orders then took a third to a tenth of the sweeps, though they allow no extrapolation.
#pragma once

#include <random>

#include "solvers/ray.hpp"

namespace boxenet {

class Shuffler {
 public:
  bool is_on() const { return is_on_; }
  // Whether the shared directions make up much of each column.
  bool is_dominated() const { return is_dominated_; }
  // The slots to visit: all, or only the free ones.
  const Indices& order(const Subproblem& sub, bool everywhere);
  // Decides about the next sweep, given the last one's decrease over that of the one before it.
  // `ray` is scratch space.
  void watch(const Subproblem& sub, Index free, double rate, Ray& ray);

 private:
  void judge(double rate);

  std::minstd_rand random_;
  Indices order_;
  Index measured_ = 0;  // coefficients that were free when their cosines were last sampled
  // The rate's logarithm: a running mean for this kind of order, and the last one for the other.
  double pace_ = 0, other_pace_ = 0;
  Index sweeps_ = 0;  // since the kind changed
  bool is_on_ = false, has_tried_ = false, is_dominated_ = false;
};

}  // namespace boxenet
