// The pass that surveys a dense matrix and packs all of it in 16 bits.
#pragma once

#include "design/design.hpp"
#include "design/packing.hpp"

namespace boxenet {

// Returns the value of 1 in each packed column.
template <class T>
Reals shade(View<const T> a, const Survey& survey, Slab<Short>& packed, int threads);

}  // namespace boxenet
