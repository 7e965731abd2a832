// Parallel loops that the caller can interrupt. They use std::thread and keep no pool, because
// OpenMP's pool hangs in a child after fork.
#pragma once

#include <chrono>
#include <functional>

#include "core/types.hpp"

namespace boxenet {

// While one of these lives, check_interrupt() on its thread calls `poll` now and then. `poll`
// stops the work by throwing.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend void check_interrupt();
  std::function<void()> poll_;
  std::chrono::steady_clock::time_point due_;
  InterruptScope* outer_;
};

// Call this in every loop that may run long. It costs one reading of the clock.
void check_interrupt();

// Calls body(task, worker) for each task below `count`, with worker below `threads`. Tasks are
// handed out as workers come free, so a result must not depend on which worker ran it. The first
// exception stops the other workers and is rethrown.
void parallel_for(Index count, int threads, const std::function<void(Index, int)>& body);

}  // namespace boxenet
