// Copies and fills as kernels. The copy engine and `cudaMemsetAsync` each leave a gap of several
// microseconds before the next kernel.

#include "launch.cuh"

namespace voxreg::cuda {

namespace {

/// Copies, or with no `from` sets every bit. Both addresses are aligned to 16 bytes. The loads
/// bypass the caches, which could hold what the host wrote there earlier.
__global__ void __launch_bounds__(kBlock)
    write_bytes(char* to, const char* from, std::size_t bytes) {
  follow_earlier_kernels();
  const std::size_t words = bytes / sizeof(int4);
  for (std::size_t i = thread_index(); i < words; i += gridDim.x * kBlock) {
    reinterpret_cast<int4*>(to)[i] =
        from != nullptr ? __ldcv(reinterpret_cast<const int4*>(from) + i) : int4{-1, -1, -1, -1};
  }
  const std::size_t rest = words * sizeof(int4) + thread_index();
  if (rest < bytes) to[rest] = from != nullptr ? __ldcv(from + rest) : char(-1);
}

void write(const Queue& queue, void* to, const void* from, std::size_t bytes) {
  const auto blocks = static_cast<uint32_t>(
      std::min<std::size_t>(bytes / (sizeof(int4) * kBlock) + 1, 4 * queue.multiprocessors));
  launch(queue, "the copying kernel", write_bytes, blocks, kBlock, static_cast<char*>(to),
         static_cast<const char*>(from), bytes);
}

}  // namespace

void copy_by_kernel(const Queue& queue, void* to, const void* from, std::size_t bytes) {
  write(queue, to, from, bytes);
}

void fill_with_ones(const Queue& queue, void* memory, std::size_t bytes) {
  write(queue, memory, nullptr, bytes);
}

bool can_launch_early() {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, write_bytes), "cudaFuncGetAttributes");
  // Code for an older architecture may run on a new GPU, and lacks `follow_earlier_kernels`.
  return compiled.ptxVersion >= 90;
}

}  // namespace voxreg::cuda
