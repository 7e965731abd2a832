// The Gaussian expectations. _native/theory.pyi says what each argument is.
#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "bindings/bindings.hpp"
#include "theory/expect.hpp"
#include "theory/integrands.hpp"

namespace boxenet::bindings {
namespace {

using namespace theory;

void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

std::vector<Lanes> rows_of(const Doubles& table) {
  require(table.ndim() == 2 && table.shape(1) == kLanes, "a table must have LANES columns");
  std::vector<Lanes> rows(table.shape(0));
  for (Index k = 0; k < length(rows); ++k) std::copy_n(table.data(k), kLanes, rows[k].values);
  return rows;
}

std::shared_ptr<Tree> make_tree(const Doubles& ends, const Doubles& children, const Doubles& nodes,
                                const Doubles& weights, const Doubles& densities,
                                const Doubles& legendre) {
  const auto x = rows_of(nodes), w = rows_of(weights), rule = rows_of(legendre);
  auto coefficients = rows_of(densities);
  require(!x.empty() && w.size() == x.size() && rule.size() == 2, "the tables do not match");
  std::vector<Panel> panels(x.size());
  for (Index k = 0; k < length(panels); ++k) {
    const auto first = static_cast<Index>(children.at(k, 0));
    const auto last = static_cast<Index>(children.at(k, 1));
    require(0 <= first && first <= last && last <= k, "a child must come before its parent");
    require(first < last || coefficients.empty() || k < length(coefficients), "a leaf is bare");
    panels[k] = {x[k], w[k], ends.at(k, 0), ends.at(k, 1), first, last};
  }
  return std::make_shared<Tree>(std::move(panels), std::move(coefficients), rule[0], rule[1]);
}

Measure make_measure(const Doubles& weights, const Doubles& means, const Doubles& variances,
                     std::shared_ptr<Tree> tree) {
  require(means.size() == weights.size() && variances.size() == weights.size(),
          "weights, means and variances must have one length");
  return {weights.data(), means.data(), variances.data(), weights.size(), std::move(tree)};
}

// Floats give a tuple of floats, so that one setting never pays for NumPy. If some settings are
// vectors, the outputs are the rows of an array.
template <class Integrand>
py::object expectation(const Measure& measure, const py::args& settings) {
  constexpr int kInputs = Integrand::kInputs, kOutputs = Integrand::kOutputs;
  require(settings.size() == kInputs, "wrong number of settings");
  std::array<double, kInputs> numbers;
  std::array<Column, kInputs> columns;
  std::vector<Doubles> vectors;
  for (int k = 0; k < kInputs; ++k) {
    const py::handle setting = PyTuple_GET_ITEM(settings.ptr(), k);
    if (PyFloat_Check(setting.ptr())) {
      numbers[k] = PyFloat_AS_DOUBLE(setting.ptr());
      columns[k] = {&numbers[k], 0};
    } else {
      const Doubles& vector = vectors.emplace_back(setting.cast<Doubles>());
      require(vector.ndim() == 1 && vector.size() == vectors[0].size(),
              "settings must be floats, or vectors of one length");
      columns[k] = {vector.data(), 1};
    }
  }
  if (vectors.empty()) {
    std::array<double, kOutputs> out;
    expect<Integrand>(measure, columns.data(), 1, out.data());
    return std::apply([](auto... values) { return py::make_tuple(values...); }, out);
  }
  const Index count = vectors[0].size();
  Doubles table({Index{kOutputs}, count});
  double* out = table.mutable_data();
  without_gil([&] { expect<Integrand>(measure, columns.data(), count, out); });
  return std::move(table);
}

}  // namespace

void bind_theory(py::module_ module) {
  module.attr("LANES") = kLanes;
  py::class_<Tree, std::shared_ptr<Tree>>(module, "Tree", py::module_local())
      .def(py::init(&make_tree));
  py::class_<Measure>(module, "Measure", py::module_local())
      .def(py::init(&make_measure))
      .def("balance", &expectation<Balance>)
      .def("squared_error", &expectation<SquaredError>)
      .def("shrink_and_envelope", &expectation<ShrinkAndEnvelope>)
      .def("within_closed", &expectation<Within<true>>)
      .def("within_open", &expectation<Within<false>>)
      .def("symbol_error", &expectation<SymbolError>)
      .def("posterior", &expectation<Posterior>);
}

}  // namespace boxenet::bindings
