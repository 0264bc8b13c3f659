#pragma once

#include <atomic>
#include <csignal>
#include <cstdio>
#include <initializer_list>

namespace voxreg::cli {

/// Turns the first SIGINT or SIGTERM into a request to stop. The same signal again kills it.
class Interruption {
 public:
  static void watch() {
    for (const int number : {SIGINT, SIGTERM}) {
      struct sigaction action = {};
      ::sigaction(number, nullptr, &action);
      if (action.sa_handler == SIG_IGN) continue;  // As in a shell's background job.
      action.sa_handler = [](int caught) { caught_ = caught; };
      action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
      ::sigaction(number, &action, nullptr);
    }
  }

  [[nodiscard]] static bool requested() { return caught_ != 0; }

  /// Re-raises the signal, if there was one, so that a calling shell loop stops too.
  static void pass_on() {
    if (!requested()) return;
    std::fflush(stdout);
    std::raise(caught_);
  }

 private:
  static inline std::atomic<int> caught_{0};
};

}  // namespace voxreg::cli
