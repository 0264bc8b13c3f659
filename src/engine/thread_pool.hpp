#pragma once

#include <atomic>
#include <climits>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace voxreg::detail {

/// Runs numbered chunks of work on the calling thread and its workers, which start on first use.
///
/// A registration has dozens of short stages, so a worker whose last wait was short spins briefly
/// before it sleeps. After a long wait, as between a sensor's scans, it sleeps at once. The caller
/// takes chunks too, and waits only for chunks in progress, never for a worker to wake. In a forked
/// child, an idle pool starts new workers.
class ThreadPool {
 public:
  explicit ThreadPool(int threads) : threads_(threads) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls `body(chunk)` for each chunk, and rethrows the first exception. One caller at a time.
  /// It wakes at most `most_woken` of the workers that sleep.
  template <typename Body>
  void run(std::uint32_t chunks, const Body& body, int most_woken = INT_MAX) {
    run_erased(chunks, most_woken, &body, [](const void* erased, std::uint32_t chunk) {
      (*static_cast<const Body*>(erased))(chunk);
    });
  }

 private:
  using Invoke = void (*)(const void*, std::uint32_t);

  void run_erased(std::uint32_t chunks, int most_woken, const void* body, Invoke invoke);
  void start_workers();
  void forget_parents_workers();
  void take_chunks();
  void work();

  int threads_;
  std::vector<std::thread> workers_;
  int started_after_ = 0;  ///< The number of forks before the workers started.

  // The current job. Workers read it only while they hold a chunk, so `run` cannot have returned.
  const void* body_ = nullptr;
  Invoke invoke_ = nullptr;
  std::uint32_t chunks_ = 0;
  std::exception_ptr failure_;
  alignas(64) std::atomic<std::int64_t> unclaimed_{0};
  alignas(64) std::atomic<std::uint32_t> unfinished_{0};

  std::mutex mutex_;
  std::condition_variable wake_;
  int sleepers_ = 0;
  std::atomic<bool> stopping_{false};
};

}  // namespace voxreg::detail
