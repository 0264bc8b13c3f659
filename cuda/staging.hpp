#pragma once

#include <cstddef>
#include <memory>

#include "engine/thread_pool.hpp"
#include "queue.hpp"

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
/// the rest of the registration. Here a few threads fill the buffer while its start is being sent.
class Staging {
 public:
  explicit Staging(detail::ThreadPool& threads) : threads_(threads) {}

  /// In all three, `to` is aligned to 16 bytes.
  void upload(void* to, const void* from, std::size_t bytes, const Queue& queue);
  void upload_made(void* to, std::size_t bytes, const detail::Maker& make, const Queue& queue);
  void upload_triples(void* to, const char* from, std::ptrdiff_t stride, std::size_t count,
                      const Queue& queue);

  /// Runs `uploads`, and lets one of their threads run `other`. If they use none, it runs
  /// afterwards.
  void beside(const std::function<void()>& uploads, const std::function<void()>& other);

  /// The buffer, of `Engine::kMaxFetchedBytes`, allocated on first use. A download that is queued
  /// after the uploads may use all of it.
  void* buffer();

  /// Call this once all queued uploads have finished. It makes the whole buffer free again.
  void stream_is_idle() { used_ = 0; }
  /// Frees the buffer now, while its device is current.
  void release() { buffer_.reset(); }

 private:
  void send(void* to, std::size_t bytes, const detail::Maker& make, const Queue& queue);
  void send_piece(char* to, std::size_t bytes, const detail::Maker& make, const Queue& queue);

  detail::ThreadPool& threads_;
  Pinned buffer_;
  std::size_t used_ = 0;
  const std::function<void()>* other_work_ = nullptr;
};

}  // namespace voxreg::cuda
