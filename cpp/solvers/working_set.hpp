// The columns that the solver is working on, and the forms in which it holds them: as columns, and
// once that pays as a Gram matrix with a factor.
#pragma once

#include "solvers/pivoting.hpp"
#include "solvers/selection.hpp"

namespace boxenet {

// kAny also allows 16-bit copies, and a design's special columns.
enum class Copies { kAny, kExact };

class WorkingSet {
 public:
  void open(const Matrix& matrix, Copies copies);
  // Members of a sparse set without a Gram matrix may change their slots.
  void add(Indices columns);
  // Takes every column, and forms their Gram matrix straight from the design.
  void take_all();
  void drop_idle(const Selection& selection);

  void form_gram();
  void drop_gram();
  // Holds the same columns in doubles from now on. Says whether they were in 16 bits.
  bool raise_precision();
  // Keeps exact() beside 16-bit columns from now on. Columns that the state has no use for may
  // leave.
  void hold_exactly(const State& state);
  // Replaces rough correlations from exact(), from slot `first` on.
  void read_exactly(State& state, Index first) const;
  // The subproblem, from the state and back.
  void load(const State& state, const Penalty& penalty);
  void store(State& state);

  const Matrix& matrix() const { return *matrix_; }
  const Design& design() const { return *matrix_->design; }
  bool is_small() const { return design().n <= kFewColumns; }
  bool is_whole() const { return whole_; }
  bool has_gram() const { return has_gram_; }
  bool has_exact() const { return exact_ || precision_ == Precision::kDouble; }
  Precision precision() const { return has_gram_ ? gram().precision() : precision_; }
  const Gram& gram() const { return whole_ && matrix_->gram ? *matrix_->gram : gram_; }
  const Columns& columns() const { return *columns_; }
  const Columns& exact() const { return exact_ ? *exact_ : *columns_; }
  const Curvature& curvature() const;

  bool can_estimate() const { return matrix_->shadow && !whole_ && !has_exact(); }
  // The next three spare a pass, and do not provide for a total's multiplier. A screen needs exact
  // copies of the columns in use, and the shadow, to be cheaper to read than the design.
  bool can_screen(const State& state, const Penalty& penalty) const;
  bool can_skim(const Penalty& penalty) const {
    return !penalty.total && design().suits_skimming() && !whole_ && sub.size() > 0;
  }
  bool can_infer(const Penalty& penalty) const { return !penalty.total && whole_; }
  // How far the columns that a whole Gram matrix stands for are from the design's, relative to
  // their norms. It is infinite if that is not known.
  double whole_error() const { return whole_error_; }
  // What rounding in its columns typically leaves a free coefficient to gain, as a share of what a
  // step has gained.
  double noise() const;

  double gram_cost() const;
  // Whether the Gram matrix of this many dense columns pays for itself within the shortest round.
  bool is_gram_cheap(Index size) const;
  // What a Gram matrix saves on each column of a sweep.
  double gram_saving() const {
    return whole_ ? kInfinity : columns_->column_cost() - Gram::column_cost(sub.size());
  }
  // Of finding the correlations after a round.
  double pass_cost() const {
    return can_estimate() ? matrix_->shadow->pass_cost() : design().pass_cost();
  }

  Subproblem sub;
  Pivoter pivoter;

 private:
  template <class Test>
  void drop_if(Test&& leaves);
  void match_estimate();
  bool uses_shadow() const { return precision_ == Precision::kShort && matrix_->shadow; }
  std::unique_ptr<Columns> no_columns() const;

  const Matrix* matrix_ = nullptr;
  const double* estimated_residual_ = nullptr;  // of the loaded state, if it is an estimate
  std::unique_ptr<Columns> columns_, exact_;
  Gram gram_;
  Copies copies_ = Copies::kAny;
  Precision precision_ = Precision::kShort;
  double whole_error_ = 0;
  Index strays_ = 0;  // columns that have come or gone since all were arranged

  bool whole_ = false, has_gram_ = false;
};

}  // namespace boxenet
