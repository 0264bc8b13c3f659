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

/// Host memory that kernels and the copy engine can reach.
Pinned allocate_pinned(std::size_t bytes);

/// The pinned buffer that large transfers pass through.
///
/// The driver stages pageable memory on one thread, which for a raw scan takes as long as all the
/// rest of a registration. So large inputs go through a pinned buffer that a few threads fill, one
/// piece while the copy engine sends the piece before.
class Staging {
 public:
  explicit Staging(int threads);

  void upload(void* to, const void* from, std::size_t bytes, cudaStream_t stream);

  /// `Engine::kMaxFetchedBytes` long, and allocated on first use. A download queued after the
  /// uploads may use all of it.
  void* buffer();

  /// Everything queued has been sent, so the whole buffer is free again.
  void stream_is_idle() { used_ = 0; }
  /// Frees the buffer now, while its device is current.
  void release() { buffer_.reset(); }

 private:
  detail::ThreadPool threads_;
  Pinned buffer_;
  std::size_t used_ = 0;
};

}  // namespace voxreg::cuda
