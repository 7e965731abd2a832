#include "solvers/lookahead.hpp"

#include "core/threads.hpp"
#include "solvers/anderson.hpp"

namespace boxenet {
namespace {

// A coefficient goes only this far towards its minimum. That makes a sweep more nearly symmetric,
// and saved an eighth of the sweeps on text data.
constexpr double kRelaxation = 0.8;

}  // namespace

Index Lookahead::run(Subproblem& sub, const PaddedColumns& columns, const Penalty& penalty,
                     const Points& points, const double* direction, double bound,
                     Index most_sweeps) {
  sub_ = &sub;
  columns_ = &columns;
  points_ = points;
  index_ = sub.index;
  origin_ = sub.x;
  const Index size = sub.size();
  x_.resize(size);
  l1_weights_.resize(size);
  l2_weights_.resize(size);
  moving_.resize(size);
  for (Index i = 0; i < size; ++i) {
    l1_weights_[i] = penalty.l1_weights[index_[i]];
    l2_weights_[i] = penalty.l2_weights[index_[i]];
    x_[i] = origin_[i];
    jump(i, origin_[i] + points.reach * direction[index_[i]]);
  }
  rebuild_image();

  double looseness = 0;
  for (Index sweeps = 1; sweeps < most_sweeps; ++sweeps) {
    const int phase = (sweeps - 1) % kSweepsPerExtrapolation;
    history_[phase] = x_;
    const double decrease = sweep(sweeps < 4 || phase % 2 == 0).maxCoeff();
    if (sweeps > 2 && decrease * looseness <= bound) {
      const double left = last_bound(sub);
      if (left <= bound || decrease == 0) return sweeps;
      looseness = left / decrease;
    }
    if (phase + 1 == kSweepsPerExtrapolation) extrapolate();
    check_interrupt();
  }
  return most_sweeps;
}

// Trains make single passes cheaper than one in lanes.
void Lookahead::prepare(const SparseDesign& design, const State& state) {
  point_.assign(state.x, state.x + design.n);
  has_passed_ = design.suits_skimming() && design.trains().is_empty();
  if (!has_passed_) return;
  design.add_direction<Lanes>(-image_.back(), image_.data());
  for (Index i = 0; i < design.m; ++i) image_[i] = state.residual[i] - image_[i];
  correlation_.resize(design.n);
  design.correlate(image_.data(), correlation_.data());
}

void Lookahead::hand_over(int point, State& state, const Penalty& penalty) {
  for (Index i = 0; i < length(index_); ++i) point_[index_[i]] = x_[i][point];
  if (!has_passed_) return state.move_to(point_.data(), penalty);
  std::copy(point_.begin(), point_.end(), state.x);
  for (Index i = 0; i < length(state.residual); ++i) state.residual[i] = image_[i][point];
  for (Index j = 0; j < length(correlation_); ++j) state.correlation[j] = correlation_[j][point];
  state.settle(penalty);
}

inline Term Lookahead::term(Index slot, int lane) const {
  return {points_.l1[lane] * l1_weights_[slot], points_.l2[lane] * l2_weights_[slot],
          sub_->lower[slot], sub_->upper[slot]};
}

// Moves each free coefficient as far as its smooth piece allows. The image is left behind.
void Lookahead::jump(Index slot, const Lanes& to) {
  const Lanes from = x_[slot];
  Lanes next;
#pragma omp simd
  for (int lane = 0; lane < kPoints; ++lane) {
    const Term g = term(slot, lane);
    const Interval piece = g.piece(from[lane]);
    const double inside = clip(to[lane], piece.low, piece.high);
    next[lane] = g.is_free(from[lane]) ? inside : from[lane];
  }
  x_[slot] = next;
}

EIGEN_ALWAYS_INLINE void Lookahead::add(Index slot, const Lanes& amounts) {
  const SparseColumn a = columns_->column(slot);
  Lanes* image = image_.data();
  const Lanes by = amounts;
  a.add<true>(by, image);
  if (a.along != 0) image_.back() += a.along * by;
}

void Lookahead::rebuild_image() {
  image_.assign(columns_->image_size(), Lanes::Zero());
  for (Index i = 0; i < length(x_); ++i) {
    const Lanes step = x_[i] - origin_[i];
    if (step.abs().maxCoeff() > 0) add(i, step);
  }
}

Lookahead::Lanes Lookahead::sweep(bool everywhere) {
  Lanes decrease = Lanes::Zero();
  for (Index i = 0; i < length(x_); ++i) {
    if (!everywhere && !moving_[i]) continue;
    const SparseColumn a = columns_->column(i);
    const double square = sub_->square[i] / kRelaxation;
    const Lanes old = x_[i], stiffness = square + points_.l2 * l2_weights_[i],
                inverse = stiffness.inverse();
    Lanes pull = sub_->base[i] + square * old, next;
    if (a.along != 0) pull += a.along * image_.back();
    pull -= a.dot<true>(image_.data());
#pragma omp simd
    for (int lane = 0; lane < kPoints; ++lane)
      next[lane] = term(i, lane).minimiser(pull[lane], inverse[lane]);
    const Lanes change = next - old;
    moving_[i] = change.abs().maxCoeff() > 0;
    if (!moving_[i]) continue;
    add(i, change);
    x_[i] = next;
    decrease += change.square() * stiffness;
  }
  return decrease;
}

// Anderson extrapolation in each lane, from the sweeps since the last one.
void Lookahead::extrapolate() {
  constexpr int kCount = kSweepsPerExtrapolation;
  const auto after = [&](int k, Index i) -> const Lanes& {
    return k + 1 < kCount ? history_[k + 1][i] : x_[i];
  };
  Lanes products[kCount][kCount], weights[kCount];
  for (auto& row : products) std::fill_n(row, kCount, Lanes::Zero());
  for (Index i = 0; i < length(x_); ++i) {
    Lanes steps[kCount];
    for (int a = 0; a < kCount; ++a) {
      steps[a] = (after(a, i) - history_[a][i]) * sub_->norm[i];
      for (int b = 0; b <= a; ++b) products[a][b] += steps[a] * steps[b];
    }
  }
  for (int lane = 0; lane < kPoints; ++lane) {
    Anderson::Square square;
    for (int a = 0; a < kCount; ++a) {
      for (int b = 0; b <= a; ++b) square(a, b) = square(b, a) = products[a][b][lane];
    }
    const Anderson::Weights found = Anderson::weights(square, kCount);
    for (int a = 0; a < kCount; ++a) weights[a][lane] = found.allFinite() ? found[a] : 0;
  }
  for (Index i = 0; i < length(x_); ++i) {
    Lanes to = x_[i];
    for (int a = 0; a + 1 < kCount; ++a) to += weights[a] * (after(a, i) - x_[i]);
    jump(i, to);
  }
  rebuild_image();
}

double Lookahead::last_bound(Subproblem& sub) const {
  for (Index i = 0; i < sub.size(); ++i) {
    sub.x[i] = x_[i][kPoints - 1];
    sub.step[i] = sub.x[i] - origin_[i];
  }
  for (Index row = 0; row < length(image_); ++row) sub.image[row] = image_[row][kPoints - 1];
  return sub.certificate().bound;
}

}  // namespace boxenet
