#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>

namespace voxreg::python {

class ReleasedGil {
 public:
  /// The calls that are running without the GIL, and so may hold a lock. It grows only under the
  /// GIL.
  static inline std::atomic<int> calls{0};

  ReleasedGil() {
    ++calls;
    thread_ = PyEval_SaveThread();
  }
  ~ReleasedGil() {
    --calls;
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // While Python shuts down, it ends a daemon thread here by unwinding, which would abort the
      // process. So the thread waits for the exit instead, as it does by itself from Python 3.14.
      for (;;) ::pause();
    }
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* thread_;
};

/// Runs `work` with the GIL released. It must not touch a Python object or anything that Python can
/// change, so options are passed by value. Take every lock inside `work`, never under the GIL.
template <typename Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace voxreg::python
