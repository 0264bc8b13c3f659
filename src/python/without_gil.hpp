#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace voxreg::python {

class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ~ReleasedGil() {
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

/// Runs `work` while other Python threads run. It may touch no Python object, nor anything that one
/// can change, so options are taken by value. Every lock is taken in here, never under the GIL.
template <typename Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace voxreg::python
