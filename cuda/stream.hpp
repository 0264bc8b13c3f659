#pragma once

#include <memory>

#include "queue.hpp"
#include "staging.hpp"

namespace voxreg::cuda {

/// A `Queue`, and the stream, event and pinned memory behind it. Its device must be current.
class Stream {
 public:
  /// If `given` is null it makes a stream, with the priority and the green context of `like`.
  Stream(detail::Engine& engine, int device, cudaStream_t given, cudaStream_t like);

  [[nodiscard]] cudaStream_t handle() const { return queue_.stream; }
  [[nodiscard]] bool is_own() const { return own_stream_ != nullptr; }
  [[nodiscard]] uint32_t multiprocessors() const { return queue_.multiprocessors; }

  /// Returns the queue for adding work, and marks the stream as busy.
  Queue& queue() {
    busy_ = true;
    return queue_;
  }

  /// Makes later work wait for the work that is now on `other`.
  void follow(cudaStream_t other) {
    check(cudaEventRecord(event_.get(), other), "cudaEventRecord");
    check(cudaStreamWaitEvent(queue().stream, event_.get()), "cudaStreamWaitEvent");
  }

  /// Call this once the work has been waited for, or a stream that will be waited for follows it.
  void forget_work() { busy_ = false; }

  void wait() {
    if (busy_) check(cudaStreamSynchronize(queue_.stream), "cudaStreamSynchronize");
    busy_ = false;
  }

  /// Ends a call. Work is still queued only after a failure, which is being reported already.
  void drain() noexcept {
    if (busy_ && cudaStreamSynchronize(queue_.stream) != cudaSuccess)
      static_cast<void>(cudaGetLastError());
    busy_ = false;
  }

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
    void operator()(cudaStream_t stream) const { static_cast<void>(cudaStreamDestroy(stream)); }
  };

  Pinned results_;
  std::unique_ptr<CUstream_st, Destroy> own_stream_;
  std::unique_ptr<CUevent_st, Destroy> event_;
  Queue queue_;
  bool busy_ = false;
};

}  // namespace voxreg::cuda
