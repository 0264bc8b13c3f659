#pragma once

#include <cstddef>
#include <memory>

#include "check.hpp"
#include "engine/thread_pool.hpp"

namespace voxreg::cuda {

struct FreePinned {
  void operator()(void* memory) const { static_cast<void>(cudaFreeHost(memory)); }
};
using Pinned = std::unique_ptr<void, FreePinned>;

/// Allocates page-locked host memory that kernels and the copy engine can access.
Pinned allocate_pinned(std::size_t bytes);

/// The pinned buffer that pageable memory passes through.
///
/// CUDA does not promise to have read pageable memory when `cudaMemcpyAsync` returns, and callers
/// upload temporaries. The driver also copies on one thread, which for a raw scan takes as long as
/// the rest of the registration. Here a few threads fill one piece while the previous one is sent.
class Staging {
 public:
  explicit Staging(int threads);

  void upload(void* to, const void* from, std::size_t bytes, cudaStream_t stream);

  /// The buffer, of `Engine::kMaxFetchedBytes`, allocated on first use. A download that is queued
  /// after the uploads may use all of it.
  void* buffer();

  /// Call this once all queued uploads have finished. It makes the whole buffer free again.
  void stream_is_idle() { used_ = 0; }
  /// Frees the buffer now, while its device is current.
  void release() { buffer_.reset(); }

 private:
  detail::ThreadPool threads_;
  Pinned buffer_;
  std::size_t used_ = 0;
};

}  // namespace voxreg::cuda
