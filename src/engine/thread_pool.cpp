#include "engine/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <system_error>
#include <utility>

#include <voxreg/detail/interruption.hpp>

namespace voxreg::detail {

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kSpinTime{1000};
/// A shorter pause is one slow step of a busy loop, and a longer one the wait for a sensor.
constexpr std::chrono::microseconds kLongPause{10'000};

/// Waits for up to a few microseconds. Unlike yielding, this leaves a core to its other thread.
template <typename Condition>
void spin_briefly([[maybe_unused]] const Condition& is_over) {
#ifdef __x86_64__
  for (int i = 0; i < 128; ++i) {
    if (is_over()) return;
    __builtin_ia32_pause();
  }
#endif
  std::this_thread::yield();
}

/// Grows by one in each forked child.
int forks() {
  static std::atomic<int> count{0};
  [[maybe_unused]] static const int counting = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

}  // namespace

void ThreadPool::forget_parents_workers() {
  if (workers_.empty() || started_after_ == forks()) return;
  // Those threads are not in this process, and may have held the mutex or waited for the signal.
  // Destroying any of the three would wait for them for ever, so each is overwritten instead.
  new (&workers_) std::vector<std::thread>;
  new (&mutex_) std::mutex;
  new (&wake_) std::condition_variable;
  sleepers_ = 0;
}

ThreadPool::~ThreadPool() {
  forget_parents_workers();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run_erased(std::uint32_t chunks, int parts, int most_woken, const void* body,
                            Invoke invoke) {
  if (chunks <= 1 || threads_ == 1) {
    for (std::uint32_t chunk = 0; chunk < chunks; ++chunk) {
      stop_if_interrupted();
      invoke(body, chunk);
    }
    return;
  }
  forget_parents_workers();
  if (workers_.empty()) start_workers();
  const Clock::duration pause = Clock::now() - last_end_;
  if (pause < kSpinTime) short_pauses_ = std::min(short_pauses_ + 1, runs_in_a_burst_);
  if (pause > kLongPause) short_pauses_ = 0;
  spins_ = short_pauses_ == runs_in_a_burst_;
  body_ = body;
  invoke_ = invoke;
  std::uint32_t begin = 0;
  for (std::uint64_t i = 0; i < parts_.size(); ++i) {
    parts_[i].next.store(begin, std::memory_order_relaxed);
    parts_[i].end = begin =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(chunks * (i + 1) / parts, chunks));
  }
  unfinished_ = chunks;
  int asleep = 0;
  {
    const std::lock_guard lock(mutex_);
    unclaimed_ = chunks;
    asleep = sleepers_;
  }
  if (asleep > most_woken && !spins_) {
    for (int i = 0; i < most_woken; ++i) wake_.notify_one();
  } else if (asleep > 0) {
    wake_.notify_all();
  }
  take_chunks(0);
  while (unfinished_ != 0) {
    if (InterruptionScope::requested()) fail(std::make_exception_ptr(Interrupted()));
    spin_briefly([this] { return unfinished_ == 0; });
  }
  last_end_ = Clock::now();
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::stop_if_abandoned() const {
  if (failed_) throw Interrupted();
  stop_if_interrupted();
}

void ThreadPool::fail(const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  if (!failed_.exchange(true)) failure_ = failure;
}

void ThreadPool::start_workers() {
  started_after_ = forks();
  parts_ = std::vector<Part>(threads_);
  try {
    for (int i = 1; i < threads_; ++i) workers_.emplace_back([this, i] { work(i); });
  } catch (const std::system_error&) {
    // The system allows no more threads. Results do not depend on their number.
    threads_ = static_cast<int>(workers_.size()) + 1;
  }
}

void ThreadPool::take_chunks(std::size_t part) {
  while (unclaimed_-- > 0) {  // Some part has a chunk for this thread.
    std::uint32_t chunk = 0;
    while ((chunk = parts_[part].next++) >= parts_[part].end) part = (part + 1) % parts_.size();
    try {
      stop_if_interrupted();
      if (!failed_) invoke_(body_, chunk);
    } catch (...) {
      fail(std::current_exception());
    }
    --unfinished_;
  }
}

void ThreadPool::work(std::size_t part) {
  const auto called = [this] { return unclaimed_ > 0 || stopping_; };
  while (!stopping_) {
    const Clock::time_point sleep_at = Clock::now() + kSpinTime;
    while (spins_ && !called() && Clock::now() < sleep_at) spin_briefly(called);
    if (!called()) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, called);
      --sleepers_;
    }
    take_chunks(part);
  }
}

}  // namespace voxreg::detail
