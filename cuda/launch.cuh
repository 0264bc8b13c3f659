#pragma once

#include <algorithm>

#include "queue.hpp"
#include "warp.cuh"

// Lets a kernel take its argument's address with no copy. Pascal lacks it.
#if __CUDA_ARCH__ >= 700
#define VOXREG_GRID_CONSTANT __grid_constant__
#else
#define VOXREG_GRID_CONSTANT
#endif

namespace voxreg::cuda {

/// Every kernel that `launch` starts must call this before it touches global memory.
__device__ __forceinline__ void follow_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Launches `kernel` on the queue's stream, and throws if that fails. Where the GPU can, it loads
/// the kernel while the previous one still runs, which matters when both take microseconds.
template <typename... Parameters, typename... Arguments>
void launch(const Queue& queue, const char* name, void (*kernel)(Parameters...), uint32_t blocks,
            uint32_t threads, const Arguments&... arguments) {
  if (blocks == 0) return;
  cudaLaunchAttribute attributes[2]{};
  uint32_t count = 0;
  if (queue.launches_early) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (queue.is_urgent) {
    attributes[count].id = cudaLaunchAttributePriority;
    attributes[count++].val.priority = queue.urgent_priority;
  }
  const cudaLaunchConfig_t config{blocks, threads, 0, queue.stream, attributes, count};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), name);
}

/// Splits `count` elements into slices of at most `per_multiprocessor` per multiprocessor, and
/// calls `body(begin, end)` for each. A GPU that drives a display kills kernels after two seconds.
template <typename Body>
void in_slices(const Queue& queue, uint32_t count, uint32_t per_multiprocessor, const Body& body) {
  const auto slice = static_cast<uint32_t>(std::min<std::uint64_t>(
      std::uint64_t{per_multiprocessor} * queue.multiprocessors, 1U << 26U));
  for (uint32_t begin = 0; begin < count; begin += slice)
    body(begin, std::min(count, begin + slice));
}

__device__ inline uint32_t thread_index() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

/// The shuffle tells the compiler that all lanes agree, so that it need not guard each later one.
__device__ inline uint32_t warp_index() {
  return __shfl_sync(kAllLanes, thread_index() / kWarp, 0);
}

}  // namespace voxreg::cuda
