// What the binding files share. This folder is the only code that knows Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "core/threads.hpp"

namespace boxenet::bindings {

namespace py = pybind11;

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// Runs `work` with the GIL released. Ctrl-C raises KeyboardInterrupt at its next check_interrupt().
template <class Work>
auto without_gil(Work&& work) {
  const InterruptScope scope([] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  const py::gil_scoped_release release;
  return work();
}

void bind_solvers(py::module_ module);
void bind_theory(py::module_ module);
void bind_simulation(py::module_ module);

}  // namespace boxenet::bindings
