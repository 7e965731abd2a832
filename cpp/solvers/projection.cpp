#include "solvers/projection.hpp"

#include <utility>

namespace boxenet {
namespace {

// Beyond this many, or this share of all, their Gram matrix would cost more than the sweeps.
constexpr Index kMostLoose = 200, kColumnsPerLoose = 8;

}  // namespace

void Projection::find(const Penalty& penalty, Index n) {
  const Key key{penalty.l1 > 0, penalty.l2 > 0, penalty.l1_weights.from(0)};
  if (std::exchange(key_, key) == key) return;
  loose_.clear();
  factor_.clear();
  if (penalty.total || n <= kFewColumns || penalty.is_uniform()) return;
  for (Index j = 0; j < n; ++j) {
    if (penalty[j].is_loose()) loose_.push_back(j);
  }
  if (length(loose_) > std::min(kMostLoose, n / kColumnsPerLoose)) loose_.clear();
}

bool Projection::finish(const Matrix& matrix, State& state, const Penalty& penalty, double tol) {
  find(penalty, matrix.design->n);
  bound_ = kInfinity;
  ++rounds_;
  const bool is_exact =
      state.source == State::Source::kPass || state.source == State::Source::kScreen;
  if (!is_pending() || !is_exact || state.certificate.scale == 1) return false;
  Reals correlation = state.correlation, step;
  for (Index j : loose_) step.push_back(std::exchange(correlation[j], 0.0));
  Iterate at = state.iterate();
  at.correlation = correlation.data();
  const Certificate others = certify(at, penalty, Field(matrix.rounding_norms.data()));
  bound_ = others.bound;
  if (others.gap > tol) return false;

  ++tries_;
  if (factor_.size() == 0 && !factor(matrix)) return false;
  factor_.solve(step.data());
  for (Index k = 0; k < length(loose_); ++k) {
    state.x[loose_[k]] += step[k];
    state.step[loose_[k]] += step[k];
  }
  ++state.n_iter;
  return true;
}

bool Projection::factor(const Matrix& matrix) {
  const Index count = length(loose_);
  const auto columns = matrix.design->columns(Precision::kDouble);
  columns->append(loose_, matrix.norms.data());
  Slab<double> gram(count, count);
  columns->products(0, gram);
  for (Index k = 0; k < count; ++k) gram(k, k) += kLeastDamping * matrix.squares[loose_[k]];
  return factor_.reset_shifted(gram, count, 0);
}

}  // namespace boxenet
