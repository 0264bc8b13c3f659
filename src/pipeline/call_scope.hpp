#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <voxreg/statistics.hpp>

#include "engine/engine.hpp"

namespace voxreg::detail {

struct Hearing;

/// Holds something that is built on first use and then shared between threads.
class LazyValue {
 public:
  [[nodiscard]] std::shared_ptr<const void> get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

  void set(const std::shared_ptr<const void>& value) {
    const std::lock_guard lock(mutex_);
    value_ = value;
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

  std::vector<Hearing>* hearings = nullptr;  ///< If set, the judge adds its rulings to it.

  [[nodiscard]] Engine& engine() const { return engine_; }

  /// Returns the value of `lazy`, calling `build()` if it has none that `suits`. The value lasts as
  /// long as this call. A new one is shared with other calls only by `finish`, so they never see
  /// one that is incomplete or has failed.
  template <typename T, typename Build, typename Suits>
  const T& obtain(const std::shared_ptr<LazyValue>& lazy, const Build& build, const Suits& suits) {
    for (const auto& [owner, value] : obtained_) {
      const T* held = owner == lazy ? static_cast<const T*>(value.get()) : nullptr;
      if (held != nullptr && suits(*held)) return *held;
    }
    std::shared_ptr<const T> value = std::static_pointer_cast<const T>(lazy->get());
    if (!value || !suits(*value)) value = build();
    obtained_.emplace_back(lazy, value);
    return *value;
  }

  template <typename T, typename Build>
  const T& obtain(const std::shared_ptr<LazyValue>& lazy, const Build& build) {
    return obtain<T>(lazy, build, [](const T&) { return true; });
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
    engine_.join();
    engine_.wait();
    for (const auto& [lazy, value] : obtained_) lazy->set(value);
  }

 private:
  Engine& engine_;
  StageTimes* times_;
  std::vector<std::pair<std::shared_ptr<LazyValue>, std::shared_ptr<const void>>> obtained_;
};

}  // namespace voxreg::detail
