// A column-major matrix that grows in place and is never initialised.
#pragma once

#include <algorithm>
#include <memory>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "core/types.hpp"

namespace boxenet {

template <class T>
class Slab {
 public:
  Slab() = default;
  Slab(Index rows, Index columns) { reserve(rows, columns); }

  // Makes room for rows × columns, and keeps the leading kept_rows × kept_columns entries.
  void reserve(Index rows, Index columns, Index kept_rows = 0, Index kept_columns = 0) {
    if (rows <= stride_ && columns <= columns_) return;
    Slab larger;
    larger.stride_ = rows <= stride_ ? stride_ : stride_for(grown(rows, stride_));
    larger.columns_ = columns <= columns_ ? columns_ : grown(columns, columns_);
    larger.allocate();
    for (Index j = 0; j < kept_columns; ++j) std::copy_n(column(j), kept_rows, larger.column(j));
    *this = std::move(larger);
  }

  // For a square that may yet gain a few rows and columns, each of which would cost a whole copy.
  void reserve_square(Index size, Index kept) {
    if (size <= std::min(stride_, columns_)) return;
    const Index room = size + 8 + size / 32;
    reserve(room, room, kept, kept);
  }

  // An odd number of cache lines per column spreads a row over all of the cache's sets.
  static Index stride_for(Index rows) { return ((rows + kLine - 1) / kLine | 1) * kLine; }

  Index stride() const { return stride_; }
  T* column(Index j) { return data_ + j * stride_; }
  const T* column(Index j) const { return data_ + j * stride_; }
  T& operator()(Index i, Index j) { return column(j)[i]; }
  T operator()(Index i, Index j) const { return column(j)[i]; }

 private:
  static constexpr Index kLine = 64 / sizeof(T);
  static constexpr std::size_t kHugePage = 1 << 21;

  static Index grown(Index wanted, Index held) { return std::max(wanted, held + held / 2); }

  // First touching memory in 4 KB pages costs more than filling it, so large slabs ask for 2 MB.
  void allocate() {
    const std::size_t bytes = sizeof(T) * stride_ * columns_;
    const std::size_t alignment = bytes >= kHugePage ? kHugePage : 64;
    std::size_t room = bytes + alignment;
    storage_.reset(new char[room]);
    void* start = storage_.get();
    data_ = static_cast<T*>(std::align(alignment, bytes, start, room));
#ifdef __linux__
    if (alignment == kHugePage) madvise(data_, bytes, MADV_HUGEPAGE);
#endif
  }

  std::unique_ptr<char[]> storage_;
  T* data_ = nullptr;
  Index stride_ = 0, columns_ = 0;
};

}  // namespace boxenet
