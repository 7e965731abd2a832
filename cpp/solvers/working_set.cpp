#include "solvers/working_set.hpp"

#include <numeric>
#include <utility>

#include "design/packed.hpp"

namespace boxenet {
namespace {

// Along a direction that is flatter than this, the slope that the columns show may be their own
// rounding. Extrapolating it took least squares on dependent columns to 1e18.
constexpr double kLeastShortCurvature = 1e-5, kLeastDoubleCurvature = 1e-12;

// Screening pays while the set has under one column in the first number. New exact copies must also
// fit, with the shadow, in half of the design's size, which gives the second.
constexpr Index kColumnsPerHeld = 3, kColumnsPerCopied = 5;

// Beyond the cache, gathering them must also cost less than a pass.
constexpr double kCachedGather = 2e6;

// A round seldom takes fewer sweeps.
constexpr double kLeastSweeps = 3;

// The mean square of a 16-bit cosine's error, in units of 1 / kShortNorm² for each band. Measured
// on Gaussian and DCT columns.
constexpr double kCosineNoise = 0.2;

// Sparse columns are laid out afresh once one in this many is out of order. With one in three out
// of order, sweeps took 40% longer.
constexpr Index kMostStrays = 10;

}  // namespace

void WorkingSet::open(const Matrix& matrix, Copies copies) {
  matrix_ = &matrix;
  copies_ = copies;
  precision_ =
      copies == Copies::kAny && design().is_worth_shorts() ? Precision::kShort : Precision::kDouble;
  whole_ = false;
  sub.index.clear();
  strays_ = 0;
  columns_.reset();
  exact_.reset();
  drop_gram();
}

template <class Test>
void WorkingSet::drop_if(Test&& leaves) {
  Indices from(has_gram_ ? sub.size() : 0);
  std::iota(from.begin(), from.end(), 0);
  for (Index slot = sub.size() - 1; slot >= 0; --slot) {
    if (!leaves(sub.index[slot])) continue;
    ++strays_;
    columns_->remove(slot);
    if (exact_) exact_->remove(slot);
    if (has_gram_) from[slot] = from.back(), from.pop_back();
    pivoter.forget(slot, sub.size() - 1);
    sub.index[slot] = sub.index.back();
    sub.index.pop_back();
  }
  if (has_gram_) gram_.keep(from);
}

std::unique_ptr<Columns> WorkingSet::no_columns() const {
  if (uses_shadow()) return matrix_->shadow->columns(design().threads);
  auto special = copies_ == Copies::kAny ? design().special_columns() : nullptr;
  return special ? std::move(special) : design().columns(precision_);
}

void WorkingSet::add(Indices columns) {
  if (!columns_) columns_ = no_columns();
  strays_ += length(columns);
  if (!design().is_dense() && !has_gram_ && kMostStrays * strays_ > sub.size()) {
    columns.insert(columns.end(), sub.index.begin(), sub.index.end());
    columns_->arrange(columns);
    drop_if([](Index) { return true; });
    strays_ = 0;
  }

  columns_->append(columns, matrix_->norms.data());
  if (exact_) exact_->append(columns, matrix_->norms.data());
  sub.index.insert(sub.index.end(), columns.begin(), columns.end());
  if (sub.size() > kLargestGram) drop_gram();
  if (has_gram_) form_gram();
}

void WorkingSet::take_all() {
  whole_ = has_gram_ = true;
  whole_error_ = 0;
  columns_.reset();
  exact_.reset();
  pivoter.clear();
  sub.index.resize(design().n);
  std::iota(sub.index.begin(), sub.index.end(), 0);
  if (matrix_->gram) return;
  if (uses_shadow()) {
    whole_error_ = gram_.take_all(*matrix_->shadow, design(), matrix_->norms.data());
  } else {
    gram_.take_all(design(), precision_, matrix_->norms.data());
    if (precision_ == Precision::kShort) whole_error_ = kInfinity;
  }
}

void WorkingSet::drop_idle(const Selection& selection) {
  const auto is_idle = [&](Index j) { return selection.is_idle(j); };
  // An idle column costs a Gram matrix little, and would be dear to bring back.
  const Index idle = std::count_if(sub.index.begin(), sub.index.end(), is_idle);
  if (idle * (has_gram_ ? 3 : 10) >= sub.size()) drop_if(is_idle);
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
  const bool had_gram = has_gram_;
  drop_gram();
  columns_ = std::move(exact_);
  if (!columns_) add(Indices(std::exchange(sub.index, {})));
  if (had_gram) form_gram();
  match_estimate();
  return true;
}

void WorkingSet::load(const State& state, const Penalty& penalty) {
  sub.load(*matrix_, state, penalty);
  sub.least_curvature =
      precision() == Precision::kShort ? kLeastShortCurvature : kLeastDoubleCurvature;
  estimated_residual_ = state.is_estimate() ? state.estimated_residual.data() : nullptr;
  match_estimate();
}

void WorkingSet::store(State& state) {
  sub.store(state);
  estimated_residual_ = nullptr;
}

// On dependent columns the subproblem has a minimum only if its correlations are those of some
// residual with these very columns. Otherwise its steps run away.
void WorkingSet::match_estimate() {
  if (!estimated_residual_) return;
  const auto* lent = uses_shadow() ? static_cast<const Packed<Short>*>(columns_.get()) : nullptr;
  for (Index slot = 0; slot < sub.size(); ++slot) {
    if (!lent) {
      sub.base[slot] = columns_->read(slot, estimated_residual_);
    } else if (const double unit = matrix_->shadow->unit(sub.index[slot]); unit > 0) {
      sub.base[slot] *= lent->unit(slot) / unit;
    }
  }
}

void WorkingSet::hold_exactly(const State& state) {
  if (has_exact()) return;
  drop_if([&](Index j) { return state.x[j] == 0 && state.step[j] == 0; });
  exact_ = design().columns(Precision::kDouble);
  exact_->append(sub.index, matrix_->norms.data());
}

void WorkingSet::read_exactly(State& state, Index first) const {
  for (Index slot = first; slot < sub.size(); ++slot) {
    state.correlation[sub.index[slot]] = exact().read(slot, state.residual.data());
  }
}

const Curvature& WorkingSet::curvature() const {
  if (has_gram_ && gram_saving() > 0) return gram();
  return *columns_;
}

bool WorkingSet::can_screen(const State& state, const Penalty& penalty) const {
  if (penalty.total || !matrix_->shadow || whole_ || state.source == State::Source::kInferred)
    return false;
  if (has_exact()) return kColumnsPerHeld * sub.size() < design().n;
  const Index used = state.count_nonzero(sub.index);
  return kColumnsPerCopied * used < design().n &&
         design().gather_cost(used) < std::max(design().pass_cost(), kCachedGather);
}

double WorkingSet::noise() const {
  if (precision() == Precision::kDouble) return 0;
  const double bands = matrix_->shadow ? std::max(2.0, 1.0 * design().m / kShortBand) : 1;
  return kCosineNoise / (bands * kShortNorm * kShortNorm);
}

double WorkingSet::gram_cost() const {
  if (has_gram_) return 0;
  return sub.size() > kLargestGram ? kInfinity
                                   : 0.5 * sub.size() * sub.size() * columns_->product_cost();
}

bool WorkingSet::is_gram_cheap(Index size) const {
  return !whole_ && design().is_dense() &&
         0.5 * size * columns_->product_cost() < kLeastSweeps * gram_saving();
}

}  // namespace boxenet
