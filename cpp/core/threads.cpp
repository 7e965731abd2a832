#include "core/threads.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>

namespace boxenet {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
thread_local InterruptScope* current_scope = nullptr;

struct Abandoned {};

}  // namespace

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)),
      due_(std::chrono::steady_clock::now() + kPollInterval),
      outer_(current_scope) {
  current_scope = this;
}

InterruptScope::~InterruptScope() { current_scope = outer_; }

void check_interrupt() {
  const auto now = std::chrono::steady_clock::now();
  for (InterruptScope* scope = current_scope; scope; scope = scope->outer_) {
    if (now < scope->due_) continue;
    scope->due_ = now + kPollInterval;
    scope->poll_();
  }
}

void parallel_for(Index count, int threads, const std::function<void(Index, int)>& body) {
  const int workers = static_cast<int>(std::min<Index>(threads, count));
  if (workers <= 1) {
    for (Index task = 0; task < count; ++task) {
      if (task > 0) check_interrupt();
      body(task, 0);
    }
    return;
  }

  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto work = [&](int worker) {
    guarded([&] {
      const InterruptScope scope([&] {
        if (failed) throw Abandoned{};
      });
      for (Index task; !failed && (task = next++) < count;) {
        body(task, worker);
        check_interrupt();
      }
    });
  };

  std::vector<std::future<void>> others;
  guarded([&] {
    for (int worker = 1; worker < workers; ++worker) {
      others.push_back(std::async(std::launch::async, work, worker));
    }
  });
  work(0);
  for (auto& other : others) {
    while (other.wait_for(kPollInterval) != std::future_status::ready) guarded(check_interrupt);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace boxenet
