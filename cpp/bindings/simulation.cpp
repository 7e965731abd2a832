// The simulator's entry points. Python has checked every argument, and owns the output arrays.
#include "bindings/bindings.hpp"
#include "simulation/engines.hpp"

namespace boxenet::bindings {
namespace {

using Seeds = py::array_t<std::uint64_t, py::array::c_style>;
using Rows = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;
using Output = py::array_t<double, py::array::c_style>;

// The columns of boxenet.simulation.plan.SETTINGS.
enum Column { kM, kNoiseVar, kEps2, kL1, kL2, kLower, kUpper, kImplicit };

Setting read_setting(const double* row, Index n, double tol) {
  return {static_cast<Index>(row[kM]),
          n,
          row[kNoiseVar],
          row[kEps2],
          {row[kL1], row[kL2], row[kLower], row[kUpper]},
          tol};
}

// The last columns of boxenet.simulation.results.FIELDS.
void write_report(const Report& report, double* row) {
  row[0] = report.gap, row[1] = report.misfit;
  row[2] = static_cast<double>(report.products), row[3] = report.dense;
}

Ensemble read_ensemble(const std::string& name) {
  return name == "gaussian"     ? Ensemble::kGaussian
         : name == "rademacher" ? Ensemble::kRademacher
                                : Ensemble::kUniform;
}

// Python delivers Ctrl-C to its main thread alone, so the others learn of it through `poll`.
template <class Work>
void run_polled(const py::function& poll, Work&& work) {
  const InterruptScope scope([&] {
    const py::gil_scoped_acquire gil;
    poll();
  });
  without_gil(work);
}

// Row i of `settings` runs on row owners[i] of `signals` and `seeds`. Each row of `reports` is
// written as its trial ends, so an exception leaves the earlier ones for the caller.
void run_trials(const Doubles& signals, const Seeds& seeds, const Rows& owners,
                const Doubles& settings, const std::string& ensemble, double tol, Output x,
                Output reports, const py::function& reserve, const py::function& poll) {
  const Index n = signals.shape(1);
  const MemoryGuard guard = [&](double more, double held) {
    // Taking the GIL costs a small trial more than its allocations do.
    if (constexpr double kAlwaysFits = 32 << 20; more + held < kAlwaysFits) return;
    const py::gil_scoped_acquire gil;
    reserve(more, held);
  };
  run_polled(poll, [&] {
    ImplicitEngine implicit(n, guard);
    DenseEngine dense(read_ensemble(ensemble), guard);
    Index drawn = -1;  // the row whose problem `dense` holds
    for (Index i = 0; i < settings.shape(0); ++i) {
      check_interrupt();
      const double *row = settings.data(i), *x0 = signals.data(owners.at(i));
      const Setting setting = read_setting(row, n, tol);
      const Stream stream(seeds.data(owners.at(i)));
      if (row[kImplicit] != 0) {
        write_report(implicit.run(setting, stream, x0, x.mutable_data(i)), reports.mutable_data(i));
        continue;
      }
      if (drawn < 0 || owners.at(drawn) != owners.at(i) ||
          !std::equal(row, row + kL1, settings.data(drawn))) {
        dense.draw(setting, stream, x0);
        drawn = i;
      }
      write_report(dense.run(setting, x.mutable_data(i)), reports.mutable_data(i));
    }
  });
}

void run_given(const Doubles& A, const Doubles& y, const Doubles& row, double tol, Output x,
               Output report, const py::function& poll) {
  run_polled(poll, [&] {
    const Setting setting = read_setting(row.data(), A.shape(1), tol);
    write_report(solve_given(setting, A.data(), y.data(), x.mutable_data()), report.mutable_data());
  });
}

// The rest lets the tests look inside.

void unguarded(double, double) {}

Output copy_rows(const Slab<double>& rows, Index m, Index n) {
  Output out({m, n});
  for (Index i = 0; i < m; ++i) std::copy_n(rows.column(i), n, out.mutable_data(i));
  return out;
}

py::tuple reveal_trial(const Doubles& x0, const Seeds& seed, const Doubles& row, double tol) {
  const Setting setting = read_setting(row.data(), x0.size(), tol);
  Output x(setting.n);
  ImplicitEngine engine(setting.n, unguarded);
  engine.run(setting, Stream(seed.data()), x0.data(), x.mutable_data());
  const auto [A, y] = engine.complete();
  return py::make_tuple(copy_rows(A, setting.m, setting.n), Output(setting.m, y.data()), x);
}

// For each row v of `vectors`: Aᵀq with q the previous product, and Av. Then A itself.
py::tuple reveal_products(Index m, const Seeds& seed, const Doubles& vectors) {
  const Index count = vectors.shape(0), n = vectors.shape(1);
  Output backward({count, n}), forward({count, m});
  ImplicitMatrix matrix(n, unguarded);
  matrix.reset(m, 1, Stream(seed.data()));
  Reals q;
  for (Index t = 0; t < count; ++t) {
    q = matrix.multiply(q, [&](Index first, Index size, const double* back, double* v) {
      std::copy_n(back, size, backward.mutable_data(t, first));
      std::copy_n(vectors.data(t, first), size, v);
    });
    std::fill_n(forward.mutable_data(t), m, 0.0);
    std::copy(q.begin(), q.end(), forward.mutable_data(t));
  }
  return py::make_tuple(copy_rows(matrix.complete(), m, n), backward, forward);
}

py::array_t<float> draw(const std::string& ensemble, const Seeds& seed, Index count) {
  py::array_t<float> out(count);
  Stream(seed.data()).fill(read_ensemble(ensemble), 1, out.mutable_data(), count);
  return out;
}

}  // namespace

void bind_simulation(py::module_ module) {
  module.attr("SEED_WORDS") = Stream::kSeedWords;
  module.def("run_trials", run_trials);
  module.def("run_given", run_given);
  module.def("reveal_trial", reveal_trial);
  module.def("reveal_products", reveal_products);
  module.def("draw", draw);
}

}  // namespace boxenet::bindings
