#include "solvers/path.hpp"

#include "solvers/admm.hpp"
#include "solvers/descent.hpp"

namespace boxenet {

// With this many points, a copy that makes each pass cheaper pays for itself.
constexpr Index kLongPath = 8;

void solve_path(const Design& design, const double* y, Penalty penalty, const Options& options,
                const std::vector<PathPoint>& points) {
  const Index n = design.n;
  Matrix matrix;
  State state;
  Descent descent;
  Reals x(points[0].x, points[0].x + n), direction(n), before, expected(n);
  const auto visit = [&](const PathPoint& point) {
    penalty.l1 = point.l1;
    penalty.l2 = point.l2;
    if (point.l1_weights) penalty.l1_weights.view(point.l1_weights);
  };
  visit(points[0]);
  state.start(matrix, design, y, x.data(), penalty);
  // Along a path the copy is made once, and a coarse one would cost a pass at every point.
  descent.open(matrix, Precision::kDouble);
  const bool is_long = length(points) >= kLongPath && options.method != Method::kAdmm;
  Gram whole;
  std::unique_ptr<Shadow> shadow;
  if (is_long && design.is_dense() && design.m >= design.n &&
      Descent::prefers_whole_gram(design, length(points) / 4)) {
    whole.take_all(design, Precision::kDouble, matrix.norms.data());
    matrix.gram = &whole;
  } else if (is_long && !penalty.total) {
    shadow = design.shadow(matrix.norms.data());
    matrix.shadow = shadow.get();
  }
  std::optional<SmallerGram> gram;
  std::optional<Admm> admm;
  if (options.method == Method::kAdmm) admm.emplace(matrix, gram.emplace(matrix));

  for (Index k = 0; k < length(points); ++k) {
    visit(points[k]);
    state.n_iter = 0;
    state.stalled = false;
    state.recertify(penalty);
    const Forecast forecast{direction.data(), expected.data()};
    if (k >= 2) {
      const double ratio =
          (points[k].l1 - points[k - 1].l1) / (points[k - 1].l1 - points[k - 2].l1);
      const double ahead = std::isfinite(ratio) ? clip(ratio, 0, 2) : 1;
      for (Index j = 0; j < n; ++j) {
        direction[j] = x[j] - points[k - 2].x[j];
        expected[j] = state.correlation[j] + ahead * (state.correlation[j] - before[j]);
      }
    }
    before = state.correlation;
    if (admm) admm->solve(state, penalty, options);
    descent.solve(state, penalty, options, k >= 2 ? &forecast : nullptr);
    std::copy(x.begin(), x.end(), points[k].x);
    *points[k].outcome = state.outcome();
  }
}

}  // namespace boxenet
