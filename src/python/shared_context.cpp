#include "python/shared_context.hpp"

#include <pthread.h>

#include <atomic>
#include <thread>
#include <utility>

#include <voxreg/errors.hpp>

namespace voxreg::python {

namespace {

/// A child would inherit the locks of other threads' calls, and maps that are half changed. So a
/// fork waits for those calls. It holds the GIL, which keeps new ones from starting.
void finish_calls() {
  if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return;
  while (ReleasedGil::calls > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace

int forks() {
  static std::atomic<int> count{0};
  [[maybe_unused]] static const int watching = pthread_atfork(finish_calls, nullptr, [] {
    ++count;
    ReleasedGil::calls = 0;
  });
  return count;
}

SharedContext::SharedContext(std::shared_ptr<Context> context, const ContextOptions& options)
    : context_(std::move(context)) {
  if (context_->backend() == Backend::Cuda) {
    place_ = {options.device, reinterpret_cast<std::uintptr_t>(options.stream)};
  }
}

void SharedContext::check_process() const {
  if (forks() == made_after_) return;
  throw Error(
      "this context was made before a fork, and its threads stayed in the parent; make a new one "
      "in this process");
}

}  // namespace voxreg::python
