#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace voxreg::detail {

/// Runs numbered chunks of work on the calling thread and its workers, which start on first use.
///
/// A registration has dozens of short stages, so while runs follow each other closely, workers spin
/// briefly before they sleep. Otherwise, as between a sensor's scans, they sleep at once. The
/// caller takes chunks too, and waits only for chunks in progress, never for a worker to wake. In a
/// forked child, an idle pool starts new workers.
class ThreadPool {
 public:
  /// Workers start to spin once more than `runs_in_a_burst` runs have followed each other closely.
  explicit ThreadPool(int threads, int runs_in_a_burst = 3)
      : threads_(threads), runs_in_a_burst_(runs_in_a_burst) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls `body(chunk)` for each chunk, and rethrows the first exception, after which no more
  /// chunks start. One caller at a time.
  /// Each thread starts on its own part of the chunks, whose data may be in its cache from the
  /// previous run, and then helps the others.
  template <typename Body>
  void run(std::uint32_t chunks, const Body& body) {
    run_erased(chunks, threads_, threads_, &body, &call<Body>);
  }

  /// The same, but chunks start in order, and after a pause at most `most_woken` workers wake.
  template <typename Body>
  void run_in_order(std::uint32_t chunks, const Body& body, int most_woken) {
    run_erased(chunks, 1, most_woken, &body, &call<Body>);
  }

  /// For a long chunk: throws if the caller is interrupted or another chunk has failed.
  void stop_if_abandoned() const;

 private:
  using Invoke = void (*)(const void*, std::uint32_t);

  struct alignas(64) Part {
    std::atomic<std::uint32_t> next{0};
    std::uint32_t end = 0;
  };

  template <typename Body>
  static void call(const void* body, std::uint32_t chunk) {
    (*static_cast<const Body*>(body))(chunk);
  }

  void run_erased(std::uint32_t chunks, int parts, int most_woken, const void* body, Invoke invoke);
  void start_workers();
  void forget_parents_workers();
  void fail(const std::exception_ptr& failure);
  void take_chunks(std::size_t part);
  void work(std::size_t part);

  int threads_;
  int runs_in_a_burst_;
  std::vector<std::thread> workers_;
  int started_after_ = 0;  ///< The number of forks before the workers started.

  std::chrono::steady_clock::time_point last_end_;
  int short_pauses_ = 0;  ///< Since the last long one.
  std::atomic<bool> spins_{false};

  // The current job. Workers read it only while they hold a chunk, so `run` cannot have returned.
  const void* body_ = nullptr;
  Invoke invoke_ = nullptr;
  std::vector<Part> parts_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};
  alignas(64) std::atomic<std::int64_t> unclaimed_{0};
  alignas(64) std::atomic<std::uint32_t> unfinished_{0};

  std::mutex mutex_;
  std::condition_variable wake_;
  int sleepers_ = 0;
  std::atomic<bool> stopping_{false};
};

}  // namespace voxreg::detail
