// The columns that the solver is working on, and the forms in which it holds them: as columns, and
// once that pays as a Gram matrix with a factor.
#pragma once

#include "solvers/pivoting.hpp"
#include "solvers/selection.hpp"

namespace boxenet {

class WorkingSet {
 public:
  // So few columns are always taken all at once, in doubles.
  static constexpr Index kSmall = 48;

  void open(const Matrix& matrix, Precision least);
  void add(const Indices& columns);
  // Takes every column, and forms their Gram matrix straight from the design.
  void take_all();
  void drop_idle(const Selection& selection);

  // The state's pass, from the set's own columns, which must be doubles, and the matrix's shadow.
  // A column joins the set unless the shadow proves that it adds nothing to the certificate.
  void screened_pass(State& state, const Penalty& penalty);

  // Replaces rough correlations, from slot `first` on.
  void read_exactly(State& state, Index first) const;

  // A 16-bit copy's error usually costs one more pass. If the coefficients that have moved or are
  // free are few, this copies just those in doubles and brings the state up to date on them.
  bool shrink_to_doubles(State& state);

  void form_gram();
  void drop_gram();
  // Holds the same columns in doubles from now on. Says whether they were in 16 bits.
  bool raise_precision();

  const Design& design() const { return *matrix_->design; }
  bool is_small() const { return design().n <= kSmall; }
  bool is_whole() const { return whole_; }
  bool has_gram() const { return has_gram_; }
  Precision precision() const { return has_gram_ ? gram().precision() : precision_; }
  const Gram& gram() const { return whole_ && matrix_->gram ? *matrix_->gram : gram_; }
  const Curvature& curvature() const;
  double gram_cost() const;
  // What a Gram matrix saves on each column of a sweep.
  double gram_saving() const {
    return whole_ ? kInfinity : columns_->column_cost() - Gram::column_cost(sub.size());
  }

  Subproblem sub;
  Pivoter pivoter;

 private:
  void apply_step(State& state) const;

  const Matrix* matrix_ = nullptr;
  std::unique_ptr<Columns> columns_;
  Gram gram_;
  Reals doubts_;
  Precision precision_ = Precision::kShort;
  bool whole_ = false, has_gram_ = false;
};

}  // namespace boxenet
