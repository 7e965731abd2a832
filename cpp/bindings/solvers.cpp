#include "bindings/bindings.hpp"

namespace boxenet::bindings {

void bind_solvers(py::module_) {}

}  // namespace boxenet::bindings
