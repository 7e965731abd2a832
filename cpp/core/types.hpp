// Names for the index and array types that the whole core uses.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace boxenet {

using Index = std::ptrdiff_t;
using Indices = std::vector<Index>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

}  // namespace boxenet
