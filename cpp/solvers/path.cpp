#include "solvers/path.hpp"

#include "solvers/admm.hpp"
#include "solvers/descent.hpp"

namespace boxenet {
namespace {

// With this many points, a copy that makes each pass cheaper pays for itself.
constexpr Index kLongPath = 8;

// Lanes pay once a point takes this many sweeps by itself. On dense paths they lost to pivoting.
constexpr Index kSweepsForLanes = 3, kMostLaneSweeps = 150;

// A point that takes this many times the lanes' sweeps shows that their set was far too small. The
// later lanes are then worse starts than that point, and took up to ten times the Newton steps.
constexpr Index kMostLaneExcess = 4;

// Of a point, as shares of a solve from nothing: with no column in use, if its passes are partial
// or whole, and with all columns of a dense matrix in use.
constexpr double kPartialEffort = 0.004, kWholeEffort = 0.15, kDenseEffort = 0.3;

class Walk {
 public:
  Walk(const Design& design, const double* y, const Penalty& penalty, const Options& options,
       const std::vector<PathPoint>& points)
      : design_(design),
        options_(options),
        points_(points),
        penalty_(penalty),
        x_(points[0].x, points[0].x + design.n),
        direction_(design.n),
        expected_(design.n) {
    visit(0);
    const bool is_long = length(points) >= kLongPath && options.method != Method::kAdmm;
    // A matrix under 400 KB is quick to read as it is.
    const bool may_screen = is_long && !penalty.total && design.pass_cost() > 1e4;
    const bool may_skip = design.is_dense() ? may_screen : !penalty.total;
    least_effort_ = may_skip ? kPartialEffort : kWholeEffort;
    const bool shares_gram = is_long && design.is_dense() && wants_gram(0);
    state_.start(matrix_, design, y, x_.data(), penalty_,
                 may_screen && !shares_gram ? shadow_share(options, kPathShadow) : kNoShadow);
    // Without a shadow, a coarse copy of the set would cost a whole pass more at many points. With
    // one l2, an exact factor serves every point, which was up to four times as quick as the copy.
    const bool steers = matrix_.shadow && points.front().l2 != points.back().l2;
    descent_.open(matrix_, steers ? Copies::kAny : Copies::kExact);
    if (options.method == Method::kAdmm) admm_.emplace(matrix_, smaller_gram_.emplace(matrix_));
    if (shares_gram) share_gram();
    may_use_lanes_ = is_long && !design.is_dense() && !penalty.total && !points[0].l1_weights &&
                     options.max_iter > 2 * kMostLaneSweeps;
  }

  void run() {
    for (Index k = 0; k < length(points_);) {
      if (k > 0 && wants_gram(k)) {
        // A screen has left some correlations rough.
        if (state_.source == State::Source::kScreen) state_.advance(penalty_);
        share_gram();
      }
      const bool slow = k >= 2 && points_[k - 1].outcome->n_iter >= kSweepsForLanes;
      k += may_use_lanes_ && slow && k + 2 < length(points_) ? solve_together(k) : solve_alone(k);
    }
  }

 private:
  void share_gram() {
    whole_gram_.take_all(design_, Precision::kDouble, matrix_.norms.data());
    matrix_.gram = &whole_gram_;
    may_use_lanes_ = false;
  }

  // A path is cheap while few columns are in use, so the last point prices those that are left.
  bool wants_gram(Index k) const {
    if (design_.m < design_.n || matrix_.gram || descent_.has_whole_gram() || admm_) return false;
    const double effort = std::min(1.0, least_effort_ + (k > 0 ? effort_in_use(k - 1) : 0));
    return Descent::prefers_whole_gram(design_, effort * (length(points_) - k));
  }

  double effort_in_use(Index k) const {
    const double used = 1.0 * penalty_.count_free(x_.data(), design_.n) / design_.n;
    return used * (design_.is_dense() ? kDenseEffort : points_[k].outcome->n_iter);
  }

  void visit(Index k) {
    penalty_.l1 = points_[k].l1;
    penalty_.l2 = points_[k].l2;
    if (points_[k].l1_weights) penalty_.l1_weights.view(points_[k].l1_weights);
  }

  // How far point `to` lies beyond point k - 1, in units of the step that led there.
  double reach(Index k, Index to) const {
    const double ratio =
        (points_[to].l1 - points_[k - 1].l1) / (points_[k - 1].l1 - points_[k - 2].l1);
    return std::isfinite(ratio) ? clip(ratio, 0, 2.0 * (to - k + 1)) : to - k + 1;
  }

  // The path is piecewise linear, so the last two points forecast the next.
  Forecast forecast(Index k, double ahead) {
    for (Index j = 0; j < design_.n; ++j) {
      direction_[j] = x_[j] - points_[k - 2].x[j];
      expected_[j] = state_.correlation[j] + ahead * (state_.correlation[j] - before_[j]);
    }
    return {direction_.data(), expected_.data()};
  }

  void begin(Index k, Index n_iter) {
    visit(k);
    before_ = state_.correlation;
    state_.n_iter = n_iter;
    state_.stalled = false;
  }

  void finish(Index k, const Forecast* forecast) {
    if (admm_) admm_->solve(state_, penalty_, options_);
    descent_.solve(state_, penalty_, options_, forecast);
    std::copy(x_.begin(), x_.end(), points_[k].x);
    *points_[k].outcome = state_.outcome();
  }

  Index solve_alone(Index k) {
    const std::optional<Forecast> hint =
        k >= 2 ? std::optional(forecast(k, reach(k, k))) : std::nullopt;
    begin(k, 0);
    state_.recertify(penalty_);
    finish(k, hint ? &*hint : nullptr);
    return 1;
  }

  Index solve_together(Index k) {
    const Index count = std::min<Index>(Lookahead::kPoints, length(points_) - k),
                last = k + count - 1;
    Lookahead::Points lanes;
    for (int lane = 0; lane < Lookahead::kPoints; ++lane) {
      const Index to = std::min(k + lane, last);
      lanes.l1[lane] = points_[to].l1;
      lanes.l2[lane] = points_[to].l2;
      lanes.reach[lane] = reach(k, to);
    }
    visit(last);
    const Index sweeps =
        descent_.look_ahead(lookahead_, state_, penalty_, lanes, forecast(k, reach(k, last)),
                            options_.tol, kMostLaneSweeps);
    if (sweeps == 0) return solve_alone(k);
    may_use_lanes_ = sweeps < kMostLaneSweeps;
    lookahead_.prepare(dynamic_cast<const SparseDesign&>(design_), state_);
    for (int lane = 0; lane < count; ++lane) {
      begin(k + lane, sweeps);
      lookahead_.hand_over(lane, state_, penalty_);
      finish(k + lane, nullptr);
      if (state_.n_iter > kMostLaneExcess * (sweeps + 1)) return lane + 1;
    }
    return count;
  }

  const Design& design_;
  const Options& options_;
  const std::vector<PathPoint>& points_;
  Penalty penalty_;
  Reals x_, direction_, expected_, before_;
  Matrix matrix_;
  State state_;
  Descent descent_;
  Gram whole_gram_;

  std::optional<SmallerGram> smaller_gram_;
  std::optional<Admm> admm_;
  Lookahead lookahead_;
  bool may_use_lanes_ = false;
  double least_effort_;
};

}  // namespace

void solve_path(const Design& design, const double* y, const Penalty& penalty,
                const Options& options, const std::vector<PathPoint>& points) {
  Walk(design, y, penalty, options, points).run();
}

}  // namespace boxenet
