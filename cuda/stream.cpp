#include "stream.hpp"

#include <algorithm>

#include "driver.hpp"

namespace voxreg::cuda {

namespace {

int priority_of(cudaStream_t stream) {
  int priority = 0;
  check(cudaStreamGetPriority(stream, &priority), "cudaStreamGetPriority");
  return priority;
}

#if VOXREG_HAS_GREEN_CONTEXTS

/// The share of the GPU to which `stream` is confined, or null.
CUgreenCtx green_context_of(cudaStream_t stream) {
  static const auto get = VOXREG_DRIVER_FUNCTION(cuStreamGetGreenCtx);
  CUgreenCtx green = nullptr;
  return get != nullptr && get(stream, &green) == CUDA_SUCCESS ? green : nullptr;
}

#endif

uint32_t multiprocessors_of([[maybe_unused]] cudaStream_t stream, int device) {
#if VOXREG_HAS_GREEN_CONTEXTS
  if (CUgreenCtx green = green_context_of(stream)) {
    CUdevResource share{};
    check(VOXREG_DRIVER_FUNCTION(cuGreenCtxGetDevResource)(green, &share, CU_DEV_RESOURCE_TYPE_SM),
          "cuGreenCtxGetDevResource");
    return share.sm.smCount;
  }
#endif
  return static_cast<uint32_t>(device_attribute(cudaDevAttrMultiProcessorCount, device));
}

cudaStream_t make_stream(cudaStream_t like) {
  const int priority = like != nullptr ? priority_of(like) : 0;
  cudaStream_t stream = nullptr;
#if VOXREG_HAS_GREEN_CONTEXTS
  if (CUgreenCtx green = like != nullptr ? green_context_of(like) : nullptr) {
    check(VOXREG_DRIVER_FUNCTION(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING,
                                                         priority),
          "cuGreenCtxStreamCreate");
    return stream;
  }
#endif
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority), "cudaStreamCreate");
  return stream;
}

}  // namespace

Stream::Stream(detail::Engine& engine, int device, cudaStream_t given, cudaStream_t like)
    : results_(allocate_pinned(sizeof(PinnedResults))),
      own_stream_(given == nullptr ? make_stream(like) : nullptr),
      queue_{engine, given == nullptr ? own_stream_.get() : given} {
  queue_.multiprocessors = multiprocessors_of(queue_.stream, device);
  queue_.launches_early = can_launch_early();
  queue_.results = static_cast<PinnedResults*>(results_.get());
  int most_urgent = 0;
  check(cudaDeviceGetStreamPriorityRange(nullptr, &most_urgent),
        "cudaDeviceGetStreamPriorityRange");
  queue_.urgent_priority = std::max(priority_of(queue_.stream) - 1, most_urgent);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  event_.reset(event);
}

}  // namespace voxreg::cuda
