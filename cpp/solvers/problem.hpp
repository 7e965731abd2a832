// What every solver is given, and the iterate that it improves.
#pragma once

#include <mutex>

#include "design/shadow.hpp"
#include "design/windows.hpp"
#include "solvers/certificate.hpp"
#include "solvers/gram.hpp"

namespace boxenet {

enum class Method { kAuto, kDescent, kAdmm };

struct Options {
  double tol = 1e-8;
  Index max_iter = 100000;
  Method method = Method::kAuto;
  double spare_share = kInfinity;  // of the design's size, that memory has room for
};

struct Outcome {
  double objective, gap;
  Index n_iter;
};

// The share of a design's size that its shadow may take. Floats get one only for a long path.
inline constexpr double kNoShadow = 0, kUsualShadow = 0.4, kPathShadow = 0.8;
inline double shadow_share(const Options& options, double wanted = kUsualShadow) {
  return options.method == Method::kAdmm ? kNoShadow : std::min(wanted, options.spare_share);
}

// A design with what has been worked out from it once, for all right-hand sides.
struct Matrix {
  // Reads the design once, which also gives Aᵀy. Throws if it is not finite or out of range.
  void survey(const Design& source, const double* y, const Penalty& penalty, double shadow_share,
              double* correlation);

  // Whether dense columns explain this many times more of r than independent ones would, given Aᵀr
  // and |r|².
  bool shows_collinearity(const Reals& correlation, double squared, double times) const;
  // Of a sparse design. The first caller makes them.
  const Windows& windows() const;

  const Design* design = nullptr;
  Reals norms;           // |a_j|
  Reals squares;         // |a_j|², with a typical value in place of 0
  Reals scales;          // 1 / √squares
  Reals rounding_norms;  // what rounding errors in a_jᵀr - ν scale with
  // A total puts all coefficients in one unit, in which no step may be too large to sum. This is
  // the curvature that sizes them: the largest |a_j|² under a total, else 0.
  double shared_square = 0;
  std::shared_ptr<const Shadow> shadow;
  bool may_suit_windows = false;
  const Gram* gram = nullptr;  // of all columns, where right-hand sides share it

 private:
  mutable std::mutex making_;
  mutable std::optional<Windows> windows_;
};

// A feasible x with its residual and certificate. The residual follows the steps as computed,
// before they are rounded into x. That projects it, which unpenalised coefficients need of a dual
// point, and costs the bound only the square of a rounding error.
class State {
 public:
  // Starts from x = 0. `point` holds a warm start, and later the answer. Aᵀy is left to the caller.
  void open(const Matrix& matrix, const double* y, double* point);
  // Clips the warm start to the box, and says whether that leaves a step to take.
  bool enter(const Penalty& penalty);
  // All of the above, for the only right-hand side of a design that is not yet surveyed.
  void start(Matrix& matrix, const Design& design, const double* y, double* point,
             const Penalty& penalty, double shadow_share);
  // Makes x meet the total, and gives the pass that applies `step`. Call settle() after it.
  Move move(const Penalty& penalty);
  // Says whether rounding made it compute the residual and all correlations afresh.
  bool settle(const Penalty& penalty);
  void advance(const Penalty& penalty);
  // Renews correlations from the residual as it is.
  void correlate();
  void correlate(const Indices& wanted);
  // Puts 1 in `marks` for each outsider that may want to move, given that its correlation is off by
  // at most error·|a_j|, and 0 for the rest.
  void mark_doubtful(const Penalty& penalty, double error, const Indices& members,
                     Reals& marks) const;
  // settle(), where the correlations of all that may want to move are exact, and those of
  // `members`.
  void settle_screened(const Penalty& penalty, const Indices& members);
  // Certifies x from the correlations of a vector q that stands for the residual, and leaves the
  // step for a later pass. `squared` is |q|².
  void infer(double squared, const Penalty& penalty, const Doubt& errors);
  // Finds correlations that only steer, from the shadow, after a step with this rough image that
  // saved this much of the penalty.
  void estimate(const Reals& image, double saved);
  // Whether rounding in doubles, since the last pass, is far too small to sway a gap of `tol`.
  bool may_infer(double squared, double tol) const;

  void recertify(const Penalty& penalty);

  void move_to(const double* point, const Penalty& penalty);

  Iterate iterate() const {
    return {length(step), x,    correlation.data(), residual_squared, target_squared,
            multiplier,   doubt};
  }
  // The bound on F(x) - F* that a relative gap of `tol` allows.
  double allowed(double tol) const { return tol * gap_unit(certificate.objective, target_squared); }
  bool finished(const Options& options) const {
    return certificate.gap <= options.tol || n_iter >= options.max_iter || stalled;
  }
  Index count_nonzero(const Indices& among) const;
  bool is_estimate() const { return source == Source::kEstimate; }
  Outcome outcome() const { return {certificate.objective, certificate.gap, n_iter}; }

  double* x = nullptr;
  Reals step;  // what x has gained since the last pass
  Reals residual, correlation;
  double residual_squared = 0, multiplier = 0;
  // |y|², or if more the Σ|a_j|²x_j² that the box or the total forces, as y may be 0.
  double target_squared = 0;
  Certificate certificate{};
  Index n_iter = 0;
  // Where the correlations come from. kScreen's hold only for the penalty at the time, and for the
  // working set. With kInferred and kEstimate the residual is out of date.
  enum class Source { kPass, kScreen, kInferred, kEstimate } source = Source::kPass;
  Doubt doubt;
  Reals estimated_residual;
  // What an estimate's squared errors scale with: the largest |r|² since the last pass.
  double estimated_size = 0;
  bool needs_pass = false;    // the correlations and the certificate are out of date
  bool pivots_first = false;  // a total, on columns that do not suit sweeps
  bool stalled = false;       // rounding allows no more progress

 private:
  const Matrix* matrix_ = nullptr;
  const double* y_ = nullptr;
  double size() const;
  double peak_ = 0;         // the largest Σ|a_j||x_j| since the residual was computed afresh
  double passed_norm_ = 0;  // |r| at the last pass
};

// Counts the rounds in a row that improve neither the objective nor the gap.
class Stagnation {
 public:
  static constexpr int kHopeless = 6;  // rounding has won

  int watch(const Certificate& now) {
    // Far below the gap's floor, the objective can go on falling for ever to no purpose.
    const double unit = std::max(now.objective, now.bound / now.gap);
    rounds_ = now.objective < objective_ - 1e-13 * unit || now.gap < 0.7 * gap_ ? 0 : rounds_ + 1;
    objective_ = std::min(objective_, now.objective);
    gap_ = std::min(gap_, now.gap);
    return rounds_;
  }
  int rounds() const { return rounds_; }

 private:
  double objective_ = kInfinity, gap_ = kInfinity;
  int rounds_ = 0;
};

// The best point of a method whose objective does not always fall.
class Best {
 public:
  explicit Best(const State& state) { watch(state); }
  void watch(const State& state) {
    if (!x_.empty() && !(state.certificate.objective < objective_)) return;
    objective_ = state.certificate.objective;
    x_.assign(state.x, state.x + state.step.size());
  }
  // Goes back to it, unless the state is certified.
  void restore(State& state, const Penalty& penalty, const Options& options) const {
    if (state.certificate.gap <= options.tol || state.certificate.objective <= objective_) return;
    state.move_to(x_.data(), penalty);
  }

 private:
  Reals x_;
  double objective_ = 0;
};

}  // namespace boxenet
