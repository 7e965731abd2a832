// The extension module, which is compiled once per instruction level.
#include "bindings/bindings.hpp"

namespace py = pybind11;

namespace {

// The levels that this processor runs, best last. The tests match the flags in CMakeLists.txt.
py::list supported_levels() {
  py::list levels;
  levels.append("baseline");
#if defined(__x86_64__) && defined(__GNUC__)
#define HAS(feature) __builtin_cpu_supports(feature)
  if (!(HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))) return levels;
  levels.append("avx2");
  if (HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl") &&
      HAS("avx512vnni")) {
    levels.append("avx512");
  }
#endif
  return levels;
}

}  // namespace

PYBIND11_MODULE(BOXENET_MODULE, module) {
  module.def("supported_levels", supported_levels);
  boxenet::bindings::bind_solvers(module.def_submodule("solvers"));
  boxenet::bindings::bind_theory(module.def_submodule("theory"));
  boxenet::bindings::bind_simulation(module.def_submodule("simulation"));
}
