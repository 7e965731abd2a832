// The large arrays of a trial.
#pragma once

#include <functional>
#include <memory>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "core/types.hpp"

namespace boxenet {

// Told how many more bytes a trial is about to take, and how many it holds. It refuses by throwing.
using MemoryGuard = std::function<void(double more, double held)>;

// Aligned, and not initialised. On Linux a large one asks for huge pages: with small ones, page
// faults cost as much as the arithmetic.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index count = 0) {
    constexpr std::size_t kHugePage = 2 << 20;
    const std::size_t bytes = sizeof(T) * static_cast<std::size_t>(count);
    const auto alignment = std::align_val_t{bytes >= kHugePage ? kHugePage : 64};
    items_ = Owner(static_cast<T*>(::operator new(bytes, alignment)), Release{alignment});
#ifdef __linux__
    if (bytes >= kHugePage) madvise(items_.get(), bytes, MADV_HUGEPAGE);
#endif
  }

  T* data() const { return items_.get(); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  struct Release {
    std::align_val_t alignment;
    void operator()(T* items) const { ::operator delete(items, alignment); }
  };
  using Owner = std::unique_ptr<T, Release>;
  Owner items_;
};

}  // namespace boxenet
