#pragma once

// Lets the Python package end a long call on Ctrl-C. It is not part of the public API.

#include <chrono>
#include <cstddef>
#include <exception>
#include <mutex>
#include <utility>

namespace voxreg::detail {

/// Not an `Error`, so that nothing takes it for the failure of one pair or one file.
struct Interrupted : std::exception {};

/// While it lives, this thread's long loops ask `test` whether to stop. Null shields a change
/// that must not be left half made.
class InterruptionScope {
 public:
  using Test = bool (*)();

  explicit InterruptionScope(Test test) : outer_(std::exchange(current_, test)) {}
  ~InterruptionScope() { current_ = outer_; }
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;

  static bool requested() { return current_ != nullptr && current_(); }

 private:
  static inline thread_local Test current_ = nullptr;
  Test outer_;
};

/// A loop of short steps gives the step's number, and is then asked only now and then.
inline void stop_if_interrupted(std::size_t step = 0) {
  if (step % 4096 == 0 && InterruptionScope::requested()) throw Interrupted();
}

inline std::unique_lock<std::timed_mutex> lock_or_stop(std::timed_mutex& mutex) {
  constexpr std::chrono::milliseconds kPatience(50);
  std::unique_lock lock(mutex, std::try_to_lock);
  while (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + kPatience))
    stop_if_interrupted();
  return lock;
}

}  // namespace voxreg::detail
