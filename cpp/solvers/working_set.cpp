#include "solvers/working_set.hpp"

#include <numeric>
#include <utility>

#include "design/packing.hpp"

namespace boxenet {
namespace {

// Below this many  entries, 16-bit copies save less than the extra round that their
// rounding costs.
constexpr double kLeastShortEntries = 5e4;

// In passes.
constexpr double kSmallGather = 0.12;

}  // namespace

void WorkingSet::open(const Matrix& matrix, Precision least) {
  const Design& design = *matrix.design;
  matrix_ = &matrix;
  const bool large = design.is_dense() && !is_small() && design.m <= kMostShortRows &&
                     1.0 * design.m * design.n >= kLeastShortEntries;
  precision_ = large ? least : Precision::kDouble;
  whole_ = has_gram_ = false;
  sub.index.clear();
  columns_.reset();
  gram_.clear();
  pivoter.clear();
}

void WorkingSet::add(const Indices& columns) {
  if (!columns_) columns_ = matrix_->design->columns(precision_);
  if (columns.empty()) return;
  columns_->append(columns, matrix_->norms.data());
  sub.index.insert(sub.index.end(), columns.begin(), columns.end());
  if (sub.size() > kLargestGram) drop_gram();
  if (has_gram_) form_gram();
}

void WorkingSet::take_all() {
  whole_ = has_gram_ = true;
  columns_.reset();
  pivoter.clear();
  sub.index.resize(matrix_->design->n);
  std::iota(sub.index.begin(), sub.index.end(), 0);
  if (!matrix_->gram) gram_.take_all(*matrix_->design, precision_, matrix_->norms.data());
}

void WorkingSet::drop_idle(const Selection& selection) {
  const auto is_idle = [&](Index j) { return selection.is_idle(j); };
  // An idle column costs a Gram matrix little, and would be dear to bring back.
  const Index idle = std::count_if(sub.index.begin(), sub.index.end(), is_idle);
  if (idle * (has_gram_ ? 3 : 10) < sub.size()) return;
  for (Index slot = sub.size() - 1; slot >= 0; --slot) {
    if (!is_idle(sub.index[slot])) continue;
    columns_->remove(slot);
    if (has_gram_) gram_.remove(slot);
    pivoter.forget(slot, sub.size() - 1);
    sub.index[slot] = sub.index.back();
    sub.index.pop_back();
  }
}

void WorkingSet::read_exactly(State& state, Index first) const {
  for (Index slot = first; slot < sub.size(); ++slot) {
    state.correlation[sub.index[slot]] = columns_->read(slot, state.residual.data());
  }
}

void WorkingSet::screened_pass(State& state, const Penalty& penalty) {
  double *residual = state.residual.data(), *correlation = state.correlation.data();
  apply_step(state);
  matrix_->shadow->correlate(residual, correlation);
  const double error = matrix_->shadow->error() * std::sqrt(state.residual_squared);

  doubts_.resize(state.step.size());
  for_blocks(length(doubts_), [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    const double *x = state.x + first, *c = correlation + first, *norms = &matrix_->norms[first];
    double* doubts = &doubts_[first];
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const Interval held = terms[i].balance(x[i]);
      doubts[i] =
          (c[i] - error * norms[i] > held.low) & (c[i] + error * norms[i] < held.high) ? 0 : 1;
    }
  });
  for (Index j : sub.index) doubts_[j] = 0;
  const Indices doubtful = support(doubts_.data(), length(doubts_));
  if (length(doubtful) > sub.size() + 64) {
    const Move pass{nullptr, residual, correlation};
    matrix_->design->advance(&pass, 1);
  } else {
    add(doubtful);
    read_exactly(state, 0);
  }
  state.settle(penalty);
  state.source = State::Source::kShadow;
}

bool WorkingSet::shrink_to_doubles(State& state) {
  if (whole_ || precision_ == Precision::kDouble) return false;
  Indices kept;
  for (Index slot = 0; slot < sub.size(); ++slot) {
    if (sub.is_free(slot) || sub.x[slot] != state.x[sub.index[slot]])
      kept.push_back(sub.index[slot]);
  }
  if (design().gather_cost(length(kept)) > kSmallGather * design().pass_cost()) return false;
  sub.store(state);

  sub.index = kept;
  raise_precision();
  apply_step(state);
  read_exactly(state, 0);
  return true;
}

// Moves the state's step, which lies within the set, into its residual.
void WorkingSet::apply_step(State& state) const {
  for (Index slot = 0; slot < sub.size(); ++slot) {
    const double step = std::exchange(state.step[sub.index[slot]], 0.0);
    if (step != 0) columns_->add(slot, -step, state.residual.data());
  }
  state.residual_squared = dot(state.residual.data(), state.residual.data(), design().m);
}

void WorkingSet::form_gram() {
  if (!whole_) gram_.extend(*columns_, sub.size(), precision_);
  has_gram_ = true;
}

void WorkingSet::drop_gram() {
  has_gram_ = false;
  gram_.clear();
  pivoter.clear();
}

bool WorkingSet::raise_precision() {
  if (precision() == Precision::kDouble) return false;
  precision_ = Precision::kDouble;
  sub.curvature = nullptr;
  if (whole_) {
    take_all();
    return true;
  }
  columns_.reset();
  gram_.clear();
  pivoter.clear();
  add(Indices(std::exchange(sub.index, {})));
  return true;
}

const Curvature& WorkingSet::curvature() const {
  if (has_gram_ && gram_saving() > 0) return gram();
  return *columns_;
}

double WorkingSet::gram_cost() const {
  if (has_gram_) return 0;
  return sub.size() > kLargestGram ? kInfinity
                                   : 0.5 * sub.size() * sub.size() * columns_->product_cost();
}

}  // namespace boxenet
