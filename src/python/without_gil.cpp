#include "python/without_gil.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

namespace voxreg::python {

namespace {

namespace nb = nanobind;

std::atomic<int> forks_so_far{0};
/// The calls that may hold a lock or be changing a map. It grows only under the GIL.
std::atomic<int> running_calls{0};
std::atomic<int> waiting_forks{0};
thread_local bool is_forking = false;

constexpr std::chrono::milliseconds kBetweenLooks(50);
thread_local std::chrono::steady_clock::time_point next_look;
// Never freed: a call may outlast the module.
nb::handle get_handler;
nb::handle default_handler;

void wait_without_gil(const std::atomic<int>& count) {
  while (count > 0) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void begin_call() {
  if (!is_forking) wait_without_gil(waiting_forks);
  ++running_calls;
}

/// A child would inherit the locks of other threads' calls, and maps that are half changed. So a
/// fork keeps new calls from starting, and waits for those that run. They may need the GIL.
void before_fork() {
  is_forking = true;
  ++waiting_forks;
  wait_without_gil(running_calls);
}

void after_fork() {
  if (std::exchange(is_forking, false) && waiting_forks > 0) --waiting_forks;
}

/// No Python code may run here, since the call holds locks. So a handler of the user's own has to
/// wait until the call returns.
bool got_ctrl_c() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look) return false;
  next_look = now + kBetweenLooks;
  if (::gettid() != ::getpid()) return false;  // Python's signals go to the main thread.
  const nb::gil_scoped_acquire gil;
  return get_handler(SIGINT).is(default_handler) && PyOS_InterruptOccurred() != 0;
}

}  // namespace

void watch_forks_and_interrupts() {
  using nb::literals::operator""_a;
  const nb::object signals = nb::module_::import_("_signal");  // Unlike `signal`, it is all C.
  get_handler = nb::object(signals.attr("getsignal")).release();
  default_handler = nb::object(signals.attr("default_int_handler")).release();
  const nb::object after = nb::cpp_function(after_fork);
  nb::module_::import_("os").attr("register_at_fork")("before"_a = nb::cpp_function(before_fork),
                                                      "after_in_parent"_a = after,
                                                      "after_in_child"_a = after);
  ::pthread_atfork(nullptr, nullptr, [] {
    ++forks_so_far;
    running_calls = waiting_forks = 0;
  });
}

int forks() {
  return forks_so_far;
}

Interruptible::Interruptible() : InterruptionScope(got_ctrl_c) {
  next_look = std::chrono::steady_clock::now() + kBetweenLooks;
}

ReleasedGil::ReleasedGil() {
  begin_call();
  thread_ = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  --running_calls;
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // While Python shuts down, it ends a daemon thread here by unwinding, which would abort the
    // process. So the thread waits for the exit instead, as it does by itself from Python 3.14.
    for (;;) ::pause();
  }
}

RetakenGil::RetakenGil() {
  --running_calls;
}

RetakenGil::~RetakenGil() {
  begin_call();
}

}  // namespace voxreg::python
