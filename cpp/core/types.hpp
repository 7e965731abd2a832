// Names for the index and array types that the whole core uses.
#pragma once

#include <cstddef>
#include <limits>
#include <new>
#include <vector>

namespace boxenet {

using Index = std::ptrdiff_t;
using Indices = std::vector<Index>;

// Starts on a cache line, since a vector load that straddles two costs double.
template <class T>
struct LineAllocator {
  using value_type = T;
  LineAllocator() = default;
  template <class U>
  LineAllocator(const LineAllocator<U>&) {}
  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{64}));
  }
  void deallocate(T* data, std::size_t) { ::operator delete(data, std::align_val_t{64}); }
  bool operator==(const LineAllocator&) const { return true; }
  bool operator!=(const LineAllocator&) const { return false; }
};
using Reals = std::vector<double, LineAllocator<double>>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

}  // namespace boxenet
