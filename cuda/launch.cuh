#pragma once

#include <algorithm>

#include "queue.hpp"

namespace voxreg::cuda {

/// Launches `kernel` on the queue's stream, and throws if that fails.
template <typename... Parameters, typename... Arguments>
void launch(const Queue& queue, const char* name, void (*kernel)(Parameters...), uint32_t blocks,
            uint32_t threads, const Arguments&... arguments) {
  if (blocks == 0) return;
  kernel<<<blocks, threads, 0, queue.stream>>>(arguments...);
  check(cudaGetLastError(), name);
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

}  // namespace voxreg::cuda
