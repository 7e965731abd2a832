// The solvers, on arguments that boxenet.solvers has checked and laid out.
#include "bindings/bindings.hpp"
#include "design/dense.hpp"
#include "design/sparse.hpp"
#include "solvers/path.hpp"
#include "solvers/solve.hpp"

namespace boxenet::bindings {
namespace {

using DesignMaker = std::function<std::unique_ptr<Design>(Index item, int threads)>;
using Output = py::array_t<double, py::array::c_style>;

template <class T>
const T* data_of(const py::handle& array) {
  return array.is_none() ? nullptr : static_cast<const T*>(array.cast<py::array>().data());
}

// One matrix or a stack of them, with one of the last two axes contiguous.
template <class T>
DesignMaker dense_maker(const py::array& a, const double* means) {
  const Index axis = a.ndim() - 2, m = a.shape(axis), n = a.shape(axis + 1), size = sizeof(T);
  const bool by_rows = a.strides(axis + 1) == size && (n > 1 || a.strides(axis) != size);
  const Index stride = a.strides(by_rows ? axis : axis + 1) / size,
              gap = axis ? a.strides(0) / size : 0;
  return [=, data = data_of<T>(a), count = a.shape(0)](Index item, int threads) {
    auto design = std::make_unique<DenseDesign<T>>(
        data + item * gap, m, n, by_rows ? Order::kRows : Order::kColumns, stride, threads);
    design->centre(means);
    design->next = item + 1 < count ? gap : 0;
    return design;
  };
}

// An array, (array, column means), or (values, rows, starts, m, n, direction) for sparse columns.
DesignMaker design_maker(const py::object& matrix) {
  const py::tuple parts = py::isinstance<py::array>(matrix)
                              ? py::tuple(py::make_tuple(matrix, py::none()))
                              : matrix.cast<py::tuple>();
  if (parts.size() == 2) {
    const auto a = parts[0].cast<py::array>();
    const double* means = data_of<double>(parts[1]);
    return a.itemsize() == sizeof(float) ? dense_maker<float>(a, means)
                                         : dense_maker<double>(a, means);
  }
  return [values = data_of<double>(parts[0]), rows = data_of<std::int32_t>(parts[1]),
          starts = data_of<std::int64_t>(parts[2]), m = parts[3].cast<Index>(),
          n = parts[4].cast<Index>(), direction = data_of<double>(parts[5])](Index, int threads) {
    return std::make_unique<SparseDesign>(values, rows, starts, m, n, direction, threads);
  };
}

// (lower, upper, l1_weights, l2_weights, total), the first four as arrays of one number or of n.
Penalty penalty_of(double l1, double l2, const py::tuple& terms) {
  const auto field = [&](int k) {
    const double* values = data_of<double>(terms[k]);
    return terms[k].cast<py::array>().size() == 1 ? Field(*values) : Field(values);
  };
  const auto total = terms[4].is_none() ? std::nullopt : std::optional(terms[4].cast<double>());
  return {l1, l2, field(0), field(1), field(2), field(3), total};
}

// (tol, max_iter, method, threads, spare_share)
Options options_of(const py::tuple& settings) {
  return {settings[0].cast<double>(), settings[1].cast<Index>(),
          static_cast<Method>(settings[2].cast<int>()), settings[4].cast<double>()};
}

// Rows of objectives, gaps and iteration counts.
Output table_of(const std::vector<Outcome>& outcomes) {
  Output table({Index{3}, length(outcomes)});
  auto cell = table.mutable_unchecked<2>();
  for (Index k = 0; k < length(outcomes); ++k) {
    if (!std::isfinite(outcomes[k].objective + outcomes[k].gap))
      throw std::overflow_error("the objective overflows");
    cell(0, k) = outcomes[k].objective;
    cell(1, k) = outcomes[k].gap;
    cell(2, k) = static_cast<double>(outcomes[k].n_iter);
  }
  return table;
}

Output solve_all(const py::object& matrix, const Doubles& y, Output x, double l1, double l2,
                 const py::tuple& terms, const py::tuple& settings, const py::object& correlation) {
  const DesignMaker make = design_maker(matrix);
  const bool stacked = py::isinstance<py::array>(matrix) && matrix.cast<py::array>().ndim() == 3;
  const Penalty penalty = penalty_of(l1, l2, terms);
  const Options options = options_of(settings);
  const int threads = settings[3].cast<int>();
  std::vector<Outcome> outcomes(y.shape(0));
  const Batch batch{length(outcomes), y.data(), x.mutable_data(), outcomes.data()};
  double* correlation_out = const_cast<double*>(data_of<double>(correlation));
  without_gil([&] {
    if (batch.count == 1) {
      outcomes[0] = solve(*make(0, threads), batch.y, penalty, options, batch.x, correlation_out);
    } else if (stacked) {
      solve_stack([&](Index item) { return make(item, 1); }, batch, penalty, options, threads);
    } else {
      solve_sides(*make(0, threads), batch, penalty, options);
    }
  });
  return table_of(outcomes);
}

Output solve_along(const py::object& matrix, const Doubles& y, Output x, const Doubles& l1,
                   const Doubles& l2, const py::array_t<Index>& order, const py::tuple& terms,
                   const py::tuple& settings) {
  const DesignMaker make = design_maker(matrix);
  const Penalty penalty = penalty_of(0, 0, terms);
  const Options options = options_of(settings);
  const int threads = settings[3].cast<int>();
  std::vector<Outcome> outcomes(order.size());
  std::vector<PathPoint> points;
  const auto weights = terms[2].cast<Doubles>();
  for (Index i = 0; i < order.size(); ++i) {
    const Index k = order.at(i);
    points.push_back({l1.at(k), l2.at(k), weights.ndim() == 2 ? weights.data(k) : nullptr,
                      x.mutable_data(k), &outcomes[k]});
  }
  without_gil([&] { solve_path(*make(0, threads), y.data(), penalty, options, points); });
  return table_of(outcomes);
}

}  // namespace

void bind_solvers(py::module_ module) {
  module.def("shrink", py::vectorize(shrink));
  module.def("envelope", py::vectorize(envelope));
  module.def("solve", solve_all);
  module.def("path", solve_along);
  py::register_local_exception<std::range_error>(module, "OutOfRange", PyExc_ValueError);
}

}  // namespace boxenet::bindings
