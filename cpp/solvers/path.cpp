#include "solvers/path.hpp"

#include "solvers/admm.hpp"
#include "solvers/descent.hpp"

namespace boxenet {

void solve_path(const Design& design, const double* y, Penalty penalty, const Options& options,
                const std::vector<PathPoint>& points) {
  const Index n = design.n;
  Matrix matrix;
  State state;
  Descent descent;
  Reals x(points[0].x, points[0].x + n), direction(n), before, expected(n);
  penalty.l1 = points[0].l1, penalty.l2 = points[0].l2;
  state.start(matrix, design, y, x.data(), penalty);
  // Along a path the copy is made once, and a coarse one would cost a pass at every point.
  descent.open(matrix, Precision::kDouble);
  std::optional<SmallerGram> gram;
  std::optional<Admm> admm;
  if (options.method == Method::kAdmm) admm.emplace(matrix, gram.emplace(matrix));

  for (Index k = 0; k < length(points); ++k) {
    penalty.l1 = points[k].l1, penalty.l2 = points[k].l2;
    state.n_iter = 0;
    state.stalled = false;
    state.settle(penalty);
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
