#include "bindings/bindings.hpp"

namespace boxenet::bindings {

void bind_theory(py::module_) {}

}  // namespace boxenet::bindings
