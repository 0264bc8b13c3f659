#pragma once

#include <chrono>
#include <memory>

#include <voxreg/context.hpp>

#include "python/borrowed_array.hpp"
#include "python/without_gil.hpp"

namespace voxreg::python {

/// Like `make_shared`, but a forked child never destroys the object: that would wait for threads
/// that only the parent has.
template <typename T, typename... Arguments>
std::shared_ptr<T> make_for_this_process(const Arguments&... arguments) {
  return std::shared_ptr<T>(new T(arguments...), [made_after = forks()](T* object) {
    if (forks() == made_after) delete object;
  });
}

/// Times the C++ part of a call, so that a benchmark can measure Python's overhead on the same
/// call.
class CallClock {
 public:
  static inline thread_local std::chrono::duration<double> last{};

  ~CallClock() { last = std::chrono::steady_clock::now() - began_; }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

/// Python's `Context`. It either owns a context or shares that of an `Odometry`.
class SharedContext {
 public:
  /// `options` are those that `context` was made with.
  SharedContext(std::shared_ptr<Context> context, const ContextOptions& options);

  [[nodiscard]] const Place& place() const { return place_; }

  /// Runs `work(context)` as `without_gil` does.
  template <typename Work>
  auto run(const Work& work) const {
    check_process();
    return without_gil([&] {
      const CallClock clock;
      return work(*context_);
    });
  }

 private:
  void check_process() const;

  std::shared_ptr<Context> context_;
  Place place_;
  int made_after_ = forks();
};

}  // namespace voxreg::python
