// Sweeps for several points of a path at once, one in each lane of a vector. A sparse column costs
// its index work and its mispredicted branches once for them all. One pass may then serve them all.
// Each point is certified, and if need be finished, by itself.
#pragma once

#include "design/sparse_columns.hpp"
#include "solvers/anderson.hpp"

namespace boxenet {

class Lookahead {
 public:
  using Lanes = SparseDesign::Lanes;
  static constexpr int kPoints = Lanes::SizeAtCompileTime;

  struct Points {
    Lanes l1, l2;
    Lanes reach;  // multiples of the forecast's direction
  };

  // `sub` is loaded for the last point, on `columns`. Sweeps until that point is within `bound` of
  // its minimum, and returns their number; or gives up at `most_sweeps`.
  Index run(Subproblem& sub, const PaddedColumns& columns, const Penalty& penalty,
            const Points& points, const double* direction, double bound, Index most_sweeps);

  // Call it once after each run, with the state that the run started from. Where that pays, it
  // finds all points' residuals and correlations in one pass.
  void prepare(const SparseDesign& design, const State& state);
  // Moves the state to one point's answer.
  void hand_over(int point, State& state, const Penalty& penalty);

 private:
  using Table = std::vector<Lanes, LineAllocator<Lanes>>;
  static constexpr int kSweepsPerExtrapolation = 5;

  Term term(Index slot, int lane) const;
  void jump(Index slot, const Lanes& to);
  void add(Index slot, const Lanes& amounts);
  void rebuild_image();
  Lanes sweep(bool everywhere);
  void extrapolate();
  double last_bound(Subproblem& sub) const;

  const Subproblem* sub_ = nullptr;
  const PaddedColumns* columns_ = nullptr;
  Points points_;
  Indices index_;
  Reals origin_, l1_weights_, l2_weights_;
  Reals point_;              // all of x
  bool has_passed_ = false;  // so that image_ holds residuals
  std::vector<char> moving_;
  Table x_, image_, correlation_;
  std::array<Table, kSweepsPerExtrapolation> history_;  // x before each sweep
};

}  // namespace boxenet
