// Bounds on the correlations, from the last two passes and without reading the design.
//
// Let r₀ be the residual at the last pass, and d its move since the one before, so that Aᵀr₀ and
// Aᵀd are known. Any r is r₀ - t·d - e, and a_jᵀr is then known to within |a_j|·|e|, plus the
// passes' errors.
#pragma once

#include "solvers/problem.hpp"

namespace boxenet {

class Trend {
 public:
  void clear() { residual_.clear(), between_.clear(); }
  // Takes in a pass, which found each correlation to within error·|a_j|.
  void note(const Reals& residual, const Reals& correlation, double error);
  // Fills the state's correlations, and returns such an error for them. It follows a note().
  double estimate(State& state) const;

  // Whether it pays to read only the marked columns, out of this many outsiders. Reading all also
  // makes the next bounds tight.
  bool are_few(Index outsiders) const { return entries(marks).sum() <= kMostMarked * outsiders; }
  Indices marked() const { return support(marks.data(), length(marks)); }

  Reals marks;  // 1 for each column that is to be read

 private:
  static constexpr double kMostMarked = 0.3;

  Reals residual_, correlation_;  // r₀ and Aᵀr₀
  Reals between_, response_;      // d and Aᵀd
  double error_ = 0, response_error_ = 0;
};

}  // namespace boxenet
