#include "solvers/sweeps.hpp"

#include <numeric>

#include "design/short_sweep.hpp"
#include "design/sparse_blocks.hpp"

namespace boxenet {
namespace {

constexpr int kSweepsPerExtrapolation = 2;

// Sweeps whose gains fall this quickly end before extrapolation has paid for its records.
constexpr double kQuickRate = 0.05;

// An extrapolation is in vain if it gains less than this share of what sweeps would in its time. On
// a one-sided exponential blur all of them were, and they took a third of the solve.
constexpr double kLeastPromise = 0.3;

// Adding nothing to an image this short is quicker than a mispredicted branch.
constexpr Index kShortImage = 64;

// Whether a gain is lost in the rounding of an image that sweeps hold in floats. Differences of
// such images then misled the extrapolation, so that gains grew again.
bool is_drowned(const Subproblem& sub, double gain) {
  constexpr double kFloatShare = 1e-6;
  return dynamic_cast<const Packed<Short>*>(sub.curvature) &&
         gain < kFloatShare * entries(sub.image).square().sum();
}

// A model's columns, as a sweep meets them. Scattered sparse ones and 16-bit ones are fetched
// ahead. The former's entries are counted, since they differ in length and those that are free are
// often the longest.
template <class Model>
class Reader {
 public:
  explicit Reader(Model& model) : model_(model) {}

  Index lead() const {
    if constexpr (kFetches) return model_.lead();
    return 0;
  }
  EIGEN_ALWAYS_INLINE double read(Index slot, [[maybe_unused]] Index soon, const double* image) {
    work_ += work(slot);
    if constexpr (kFetches) {
      return model_.read_before(slot, soon, image);
    } else {
      return model_.read(slot, image);
    }
  }
  EIGEN_ALWAYS_INLINE void add(Index slot, double amount, double* image) {
    work_ += work(slot);
    model_.add(slot, amount, image);
  }
  // As in Sweep.
  double columns() const {
    if constexpr (kIsScattered) return work_ / (2 * std::max(1.0, model_.mean_count()));
    return work_ / 2.0;
  }

 private:
  static constexpr bool kIsScattered =
      std::is_same_v<Model, const SparseColumns> || std::is_same_v<Model, const PaddedColumns>;
  static constexpr bool kFetches = kIsScattered || std::is_same_v<Model, ShortSweep>;

  Index work([[maybe_unused]] Index slot) const {
    if constexpr (kIsScattered) return model_.column(slot).work();
    return 1;
  }

  Model& model_;
  Index work_ = 0;
};

}  // namespace

void Sweeper::restart() {
  anderson_.clear();
  sweeps_ = 0;
  last_ = 0;
  balancer_.restart();
  spring_ = {};
}

void Sweeper::follow(Subproblem& sub, const double* direction) {
  ray_.clear(sub);
  for (Index i = 0; i < sub.size(); ++i) ray_.p[i] = sub.is_free(i) ? direction[sub.index[i]] : 0;
  ray_.project(sub);
  ray_.descend(sub);
}

Sweep Sweeper::sweep(Subproblem& sub, bool everywhere) {
  if (anderson_.size() > 1 && ++sweeps_ % kSweepsPerExtrapolation == 0) {
    if (is_drowned(sub, last_)) anderson_.drop_images();
    anderson_.aim(sub, ray_);
    ray_.descend(sub);
    rests_.watch(ray_.promise >= kLeastPromise * overhead_ * last_);
  }
  tally_ = {};
  moves_.resize(sub.size());
  const bool is_shuffled = shuffler_.is_on();
  sub.penalty.total ? balanced_pass(sub, everywhere) : any_pass(sub, everywhere);
  if (!sub.penalty.total && last_ > 0)
    shuffler_.watch(sub, tally_.free, tally_.decrease / last_, ray_);
  const double cost = fixed_cost(sub.size(), length(sub.image), sub.penalty.total.has_value());
  Sweep sweep = tally_;
  sweep.cost = cost + sweep.columns * sub.curvature->column_cost();
  overhead_ = cost / (sweep.cost - cost);
  // After an extrapolation a sudden fall is no sign of quick sweeps.
  const bool is_quick =
      sweep.decrease < kQuickRate * std::exchange(last_, sweep.decrease) && anderson_.size() <= 1;
  // While many coefficients still come and go, earlier sweeps say little.
  if (rests_.take() || shuffler_.is_on() || is_shuffled || is_quick ||
      sweep.changes * 4 >= sweep.free) {
    anderson_.clear();
  } else {
    anderson_.record(sub, moves_);
  }
  return sweep;
}

void Sweeper::balance(Subproblem& sub) {
  if (sub.penalty.total) balancer_.restore(sub);
}

void Sweeper::balanced_pass(Subproblem& sub, bool everywhere) {
  spring_ = balancer_.spring(sub);
  any_pass(sub, everywhere);
  balancer_.watch(sub, tally_.decrease);
  before_ = sub.x;
  balancer_.restore(sub);
  for (Index i = 0; i < sub.size(); ++i) moves_[i] += (sub.x[i] - before_[i]) * sub.norm[i];
}

// Naming the type lets its short methods inline.
void Sweeper::any_pass(Subproblem& sub, bool everywhere) {
  if (const auto* gram = dynamic_cast<const Gram*>(sub.curvature)) {
    gram->size() <= kShortImage && !sub.penalty.total && !shuffler_.is_on()
        ? plain_pass(sub, *gram)
        : coordinate_pass(sub, *gram, everywhere);
  } else if (const auto* sparse = dynamic_cast<const PaddedColumns*>(sub.curvature)) {
    coordinate_pass(sub, *sparse, everywhere);
  } else if (const auto* blocked = dynamic_cast<const BlockedColumns*>(sub.curvature)) {
    coordinate_pass(sub, *blocked, everywhere);
  } else if (const auto* in_place = dynamic_cast<const SparseColumns*>(sub.curvature)) {
    coordinate_pass(sub, *in_place, everywhere);
  } else if (const auto* packed = dynamic_cast<const Packed<Short>*>(sub.curvature)) {
    ShortSweep columns(*packed, sub.image.data(),
                       std::sqrt(sub.residual_squared + sub.target_squared), floats_);
    coordinate_pass(sub, columns, everywhere);
    columns.store(sub.image.data());
  } else {
    coordinate_pass(sub, *sub.curvature, everywhere);
  }
}

template <class Model>
void Sweeper::shuffled_pass(Subproblem& sub, Model& model, bool everywhere) {
  const Indices& order = shuffler_.order(sub, everywhere);
  double* image = sub.image.data();
  before_ = sub.x;
  Reader reader(model);
  for (Index k = 0; k < length(order); ++k) {
    const Index i = order[k], soon = order[std::min(k + reader.lead(), length(order) - 1)];
    const double pull = sub.base[i] + sub.square[i] * sub.x[i] - reader.read(i, soon, image);
    sub.x[i] = sub.term(i).minimiser(pull, sub.inverse[i]);
    if (sub.x[i] != before_[i]) reader.add(i, sub.x[i] - before_[i], image);
  }
  tally_.columns = reader.columns();
  for_blocks(sub.size(),
             [&](Index first, Index count) { tally(sub, first, count, &before_[first]); });
}

// Each change reaches the next coefficient directly, and the image one step later, as the way
// through memory would double the time that the next one waits.
void Sweeper::plain_pass(Subproblem& sub, const Gram& gram) {
  const Subproblem::Terms terms = sub.terms();
  const double *base = sub.base.data(), *square = sub.square.data(), *inverse = sub.inverse.data();
  double *x = sub.x.data(), *image = sub.image.data();
  double old[kShortImage], change = 0;
  std::copy_n(x, sub.size(), old);
  Index before = 0;
  for (Index i = 0, size = sub.size(); i < size; before = i++) {
    const Term g = terms[i];
    const double late = (base[i] + square[i] * x[i] - image[i]) * inverse[i];
    const double aim = late - change * (gram.column(before)[i] * inverse[i]);
    // Without a threshold, η is three operations shorter.
    const double next = g.l1 == 0 ? clip(aim, g.lower, g.upper)
                                  : shrink(aim, 0.5 * g.l1 * inverse[i], g.lower, g.upper);
    gram.add(before, change, image);
    change = next - x[i];
    x[i] = next;
  }
  gram.add(before, change, image);
  tally(sub, 0, sub.size(), old);
  tally_.columns = tally_.free + tally_.changes;
}

// A free coefficient nearly always stays on its smooth piece. Trying that first takes η's
// comparisons out of the chain of operations on which the next coefficient waits.
template <class Model>
void Sweeper::coordinate_pass(Subproblem& sub, Model& model, bool everywhere) {
  if (shuffler_.is_on()) return shuffled_pass(sub, model, everywhere);
  double* image = sub.image.data();
  const double stiffness = spring_.stiffness;
  const bool has_spring = stiffness > 0;
  for_blocks(sub.size(), [&](Index first, Index count) {
    const Penalty::Block terms = sub.penalty.from(first);
    const double *base = &sub.base[first], *inverse = &sub.inverse[first];
    double* x = &sub.x[first];
    alignas(64) double old[Field::kBlock], slope[Field::kBlock], low[Field::kBlock],
        high[Field::kBlock];
#pragma omp simd
    for (Index k = 0; k < count; ++k) {
      const Interval piece = terms[k].piece(x[k]);
      old[k] = x[k];
      slope[k] = base[k] - terms[k].half_slope(x[k], x[k]);
      low[k] = terms[k].is_free(x[k]) ? piece.low : kInfinity;
      high[k] = piece.high;
    }
    alignas(64) double stiffened[Field::kBlock];
    for (Index k = 0; has_spring && k < count; ++k)
      stiffened[k] = inverse[k] / (1 + stiffness * inverse[k]);
    if (has_spring) inverse = stiffened;
    double force = spring_.force;

    Reader reader(model);
    const Index lead = reader.lead();
    std::int32_t visits[Field::kBlock + kLongestLead];
    Index found = everywhere ? count : 0;
    std::iota(visits, visits + found, 0);
    for (Index k = 0; !everywhere && k < count; ++k) {
      visits[found] = k;
      found += low[k] < kInfinity;
    }
    for (Index k = 0; k < lead; ++k)
      visits[found + k] = std::min(count + k, sub.size() - 1 - first);

    for (Index visit = 0; visit < found; ++visit) {
      const Index k = visits[visit], slot = first + k;
      double fitted = reader.read(slot, first + visits[visit + lead], image);
      if (has_spring) fitted += force;
      double change = (slope[k] - fitted) * inverse[k], next = old[k] + change;
      if (!(next > low[k] && next < high[k])) {
        next = terms[k].minimiser(base[k] + (sub.square[slot] + stiffness) * old[k] - fitted,
                                  inverse[k]);
        change = next - old[k];
        if (change == 0) continue;
      }
      reader.add(slot, change, image);
      x[k] = next;
      if (has_spring) force += stiffness * change;
    }
    spring_.force = force;
    tally_.columns += reader.columns();
    tally(sub, first, count, old);
  });
}

// Adds the moves in one block to the subproblem's step, and to the sweep's sums.
void Sweeper::tally(Subproblem& sub, Index first, Index count, const double* old) {
  const Penalty::Block terms = sub.penalty.from(first);
  const double *x = &sub.x[first], *square = &sub.square[first], *norm = &sub.norm[first];
  double *step = &sub.step[first], *moves = &moves_[first];
  const double stiffness = spring_.stiffness;
  double decrease = 0, free = 0, changes = 0;
#pragma omp simd reduction(+ : decrease, free, changes)
  for (Index i = 0; i < count; ++i) {
    const Term g = terms[i];
    const double change = x[i] - old[i];
    const Interval piece = g.piece(old[i]);
    const bool stayed = g.is_free(old[i]) & (x[i] > piece.low) & (x[i] < piece.high);
    step[i] += change;
    moves[i] = change * norm[i];
    decrease += change * change * (square[i] + g.l2 + stiffness);
    free += g.is_free(x[i]) ? 1.0 : 0.0;
    changes += (change != 0) & !stayed ? 1.0 : 0.0;
  }
  tally_.decrease += decrease;
  tally_.free += static_cast<Index>(free);
  tally_.changes += static_cast<Index>(changes);
}

}  // namespace boxenet
