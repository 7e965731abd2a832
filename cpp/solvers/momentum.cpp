#include "solvers/momentum.hpp"

#include "core/threads.hpp"
#include "design/sparse_columns.hpp"
#include "solvers/band_newton.hpp"
#include "solvers/cholesky.hpp"
#include "solvers/sweeps.hpp"

namespace boxenet {
namespace {

// The stiffness fades at each step, but stays this far above the curvature that the last one met.
constexpr double kFading = 0.93, kHeadroom = 1.1;

// The gradient is taken at this share of the inertia's move. On eleven blurs and projections, any
// headroom from 0.9 to 1.3 then did equally well. At a share of 1, 0.9 took twice the steps.
constexpr double kForesight = 0.6;

// It is considered once one coefficient in so many is free, or this share of all want to move.
constexpr Index kColumnsPerFree = 64;
constexpr double kNearlyAll = 0.9;

// Making windows costs about ten sweeps. They wait for more free coefficients or, unless the
// columns are compact, until so many sweeps have not been enough.
constexpr Index kColumnsPerFreeForWindows = 16, kSweepsBeforeWindows = 24;

// Windows and their making take up to this many times the size of the matrix.
constexpr double kWindowsShare = 5;

constexpr Index kStepsPerCheck = 4;

// Progress is judged once in so many checks. A rate foretells at most the second number times the
// steps that it was read from.
constexpr Index kChecksPerJudgement = 16;
constexpr double kFarthestForecast = 5;

// Factors of a full Gram matrix that pivoting is expected to cost.
constexpr double kFactors = 12;

// Rough products hide a gain below this share of a run's. The next run starts from a pass.
constexpr double kLeastShare = 1e-14;
constexpr int kMostRuns = 3;

// The rough gap aims a little below the tolerance.
constexpr double kAim = 0.9;

// Sweeps get the second half of max_iter, since each of them descends and a step may not. The first
// half must leave room for this many steps.
constexpr Index kLeastSteps = 100;

// Of a step, for each coefficient.
constexpr double kUpdateCost = 2.5;

// In the set that sweeps would work on.
constexpr Index kMembersPerFree = 3;

// Where all coefficients are free. With a tenth free, it was about three times as many.
constexpr double kStepsPerSweep = 0.7;

bool is_busy(Index n, Index free, Index violators, Index columns_per_free) {
  return columns_per_free * free >= n || violators > kNearlyAll * n;
}

// Centring must not cancel what floats hold. Columns that hardly meet take a single, exact sweep.
bool suits(const SparseDesign& design) {
  return design.suits_skimming() && design.entry_count() > 1.5 * std::max(design.m, design.n);
}

}  // namespace

void Momentum::open(const Matrix& matrix) {
  matrix_ = &matrix;
  design_ = matrix.may_suit_windows ? dynamic_cast<const SparseDesign*>(matrix.design) : nullptr;
  if (design_ && !suits(*design_)) design_ = nullptr;
  windows_ = nullptr;
  has_failed_ = false;
}

// Of AᵀA·p.
double Momentum::product_cost() const {
  return std::min(2 * design_->trains().product_cost(), windows_ ? windows_->cost() : kInfinity);
}

double Momentum::step_cost(double product_cost) const {
  return product_cost + kUpdateCost * design_->n;
}

// Whether steps with products of this cost beat sweeps on this many coefficients.
bool Momentum::pays(double product_cost, Index free) const {
  const double n = design_->n;
  const double sweep = Sweeper::fixed_cost(kMembersPerFree * free, design_->m) +
                       free * SparseColumns::column_cost(design_->entry_count() / n);
  return kStepsPerSweep * step_cost(product_cost) < sweep * std::sqrt(free / n);
}

bool Momentum::is_due(const State& state, const Penalty& penalty, const Options& options,
                      Index violators) {
  if (!design_ || has_tried_ || has_failed_ || penalty.total) return false;
  if (state.n_iter + kLeastSteps > options.max_iter / 2) return false;
  const Index free = penalty.count_free(state.x, design_->n), expected = free + violators / 2;
  if (!is_busy(design_->n, free, violators, kColumnsPerFree)) return false;
  if (!windows_ && options.spare_share >= kWindowsShare &&
      pays(Windows::least_cost(*design_), expected) &&
      wants_windows(state, penalty, free, violators))
    windows_ = &matrix_->windows();
  return pays(product_cost(), expected);
}

bool Momentum::wants_windows(const State& state, const Penalty& penalty, Index free,
                             Index violators) const {
  const double cost = Windows::least_cost(*design_);
  if (cost >= product_cost()) return false;
  if (state.n_iter >= kSweepsBeforeWindows && pays(cost, free)) return true;
  // An l2 term above the columns' own curvature makes sweeps quick.
  return is_busy(design_->n, free, violators, kColumnsPerFreeForWindows) &&
         penalty.l2 < entries(matrix_->squares).mean() && Windows::is_compact(*design_);
}

void Momentum::solve(State& state, const Penalty& penalty, const Options& options) {
  has_tried_ = true;
  if (state.source != State::Source::kPass) state.advance(penalty);
  x_.assign(state.x, state.x + design_->n);
  for (Reals* values : {&moved_, &turned_, &push_}) values->assign(design_->n, 0);
  stiffness_ = inertia_ = 0;
  checks_ = 0;
  budget_ = 0;
  least_gap_ = judged_gap_ = kInfinity;
  stagnation_ = {};
  for (int runs = 0; runs < kMostRuns && !state.finished(options); ++runs) {
    if (!run(state, penalty, options)) break;
  }
}

// Steps on rough correlations, and ends with a pass. Says whether another run may follow.
bool Momentum::run(State& state, const Penalty& penalty, const Options& options) {
  correlation_ = state.correlation;
  residual_squared_ = state.residual_squared;
  for (double gained = 0, gain = 0;; check_interrupt()) {
    for (Index k = 0; k < kStepsPerCheck; ++k, ++state.n_iter) gained += gain = step(penalty);
    const Iterate at{design_->n, x_.data(), correlation_.data(), std::max(0.0, residual_squared_),
                     state.target_squared};
    const Certificate now = certify(at, penalty, Field(matrix_->norms.data()));
    const bool needs_pass = now.gap <= kAim * options.tol || !(gain > kLeastShare * gained);
    has_failed_ = !needs_pass && is_slow(penalty, now, options.tol);
    const bool yields = has_failed_ ||
                        !pays(product_cost(), penalty.count_free(x_.data(), design_->n)) ||
                        2 * state.n_iter >= options.max_iter;
    if (!needs_pass && !yields) continue;
    // Inertia can carry the objective above where it began.
    if (!(now.objective <= state.certificate.objective)) return false;
    state.move_to(x_.data(), penalty);
    return !yields;
  }
}

// Whether rounding has stopped it, or it has cost or is about to cost more than Newton's method.
bool Momentum::is_slow(const Penalty& penalty, const Certificate& now, double tol) {
  least_gap_ = std::min(least_gap_, now.gap);
  if (++checks_ % kChecksPerJudgement != 0) return false;
  const double fall = std::log(std::exchange(judged_gap_, least_gap_) / least_gap_);
  if (stagnation_.watch(now) > 1) return true;
  if (checks_ == kChecksPerJudgement) return false;
  if (budget_ == 0) budget_ = newton_cost(penalty) / (kStepsPerCheck * step_cost(product_cost()));
  const double ahead = kChecksPerJudgement * std::log(least_gap_ / tol) / fall;
  return clip(ahead, checks_, kFarthestForecast * checks_) > budget_;
}

// Of ending with Newton steps on the free coefficients.
double Momentum::newton_cost(const Penalty& penalty) const {
  Indices free;
  for (Index j = 0; j < design_->n; ++j) {
    if (penalty[j].is_free(x_[j])) free.push_back(j);
  }
  Band band;
  band.arrange(*design_, free);
  const Index order = std::min(length(free), 2 * design_->m);
  const double full = order > kLargestGram ? kInfinity : Cholesky::factor_cost(order);
  return std::min(BandNewton::kUsualSteps * BandNewton::cost(band), kFactors * full);
}

// Returns about what it gained.
double Momentum::step(const Penalty& penalty) {
  // No curvature exceeds n, so the first step is safe. It only measures.
  const bool is_first = stiffness_ == 0;
  const double stiffness = is_first ? design_->n : stiffness_, inertia = inertia_,
               foresight = kForesight * inertia;
  double square = 0, onward = 0;  // Σ|a_j|²·push_j², and Σ|a_j|²·push_j·moved_j
  for_blocks(design_->n, [&](Index first, Index count) {
    const Penalty::Block terms = penalty.from(first);
    const double *c = &correlation_[first], *turned = &turned_[first],
                 *squares = &matrix_->squares[first];
    double *x = &x_[first], *moved = &moved_[first], *push = &push_[first];
    double block_square = 0, block_onward = 0;
#pragma omp simd reduction(+ : block_square, block_onward)
    for (Index i = 0; i < count; ++i) {
      const Term g = terms[i];
      const double z = x[i] + inertia * moved[i], spring = stiffness * squares[i];
      const double next =
          g.minimiser(c[i] + foresight * turned[i] + spring * z, 1 / (spring + g.l2));
      push[i] = next - z;
      moved[i] = next - x[i];
      x[i] = next;
      block_square += squares[i] * push[i] * push[i];
      block_onward += squares[i] * push[i] * moved[i];
    }
    square += block_square;
    onward += block_onward;
  });
  const double curvature = square > 0 ? multiply(std::sqrt(square)) / square : 0;
  absorb();
  inertia_ = onward > 0 && !is_first;
  stiffness_ = std::max({kFading * stiffness_, kHeadroom * curvature, 1.0});
  return stiffness * square;
}

// As Windows::apply, on the push.
double Momentum::multiply(double size) {
  if (windows_ && windows_->cost() == product_cost())
    return windows_->apply(push_.data(), size, scratch_);
  image_.assign(design_->m, 0);
  const Move pass{push_.data(), image_.data(), push_.data()};
  design_->advance(&pass, 1);
  return dot(image_.data(), image_.data(), design_->m);
}

// Brings the correlations and |r|² up to date with the last step.
void Momentum::absorb() {
  const double *push = push_.data(), *moved = moved_.data(), inertia = inertia_;
  double *c = correlation_.data(), *turned = turned_.data(), fall = 0;
  const Index n = design_->n;
#pragma omp simd reduction(+ : fall)
  for (Index j = 0; j < n; ++j) {
    turned[j] = inertia * turned[j] + push[j];
    c[j] += turned[j];
    fall += moved[j] * (2 * c[j] - turned[j]);
  }
  residual_squared_ -= fall;
}

}  // namespace boxenet
