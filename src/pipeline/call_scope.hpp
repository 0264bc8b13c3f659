#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <voxreg/statistics.hpp>

#include "engine/engine.hpp"

namespace voxreg::detail {

/// Holds something that is built on first use and then shared between threads.
class LazyValue {
 public:
  [[nodiscard]] std::shared_ptr<const void> get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

  /// Stores `value` unless a value is already stored.
  void offer(const std::shared_ptr<const void>& value) {
    const std::lock_guard lock(mutex_);
    if (!value_) value_ = value;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const void> value_;
};

/// Holds an engine for one public call. On any exit, even by exception, no work is left in flight.
class CallScope {
 public:
  /// `times` is null unless stages are timed.
  CallScope(Engine& engine, StageTimes* times) : engine_(engine), times_(times) { engine_.enter(); }
  ~CallScope() { engine_.leave(); }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  [[nodiscard]] Engine& engine() const { return engine_; }

  /// Returns the value of `lazy`, calling `build()` if it has none. A new value is shared with
  /// other calls only by `finish`, so they never see one that is incomplete or has failed.
  template <typename T, typename Build>
  const T& obtain(const std::shared_ptr<LazyValue>& lazy, const Build& build) {
    for (const auto& [owner, value] : obtained_) {
      if (owner == lazy) return *static_cast<const T*>(value.get());
    }
    std::shared_ptr<const void> value = lazy->get();
    if (!value) value = build();
    obtained_.emplace_back(lazy, value);
    return *static_cast<const T*>(value.get());
  }

  /// Runs `work`, and adds its duration to `stage` if stages are timed.
  template <typename Work>
  auto timed(double StageTimes::*stage, const Work& work) {
    if (times_ == nullptr) return work();
    const auto start = std::chrono::steady_clock::now();
    auto result = work();
    engine_.wait();
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    times_->*stage += taken.count();
    return result;
  }

  /// Waits for queued work, throws if it failed, and shares the values that `obtain` built.
  void finish() {
    engine_.wait();
    for (const auto& [lazy, value] : obtained_) lazy->offer(value);
  }

 private:
  Engine& engine_;
  StageTimes* times_;
  std::vector<std::pair<std::shared_ptr<LazyValue>, std::shared_ptr<const void>>> obtained_;
};

}  // namespace voxreg::detail
