#include "bindings/bindings.hpp"

namespace boxenet::bindings {

void bind_simulation(py::module_) {}

}  // namespace boxenet::bindings
