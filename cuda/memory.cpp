// The kinds of memory that CUDA allocates.

#include "engine/backends.hpp"
#include "queue.hpp"

namespace voxreg::cuda {

namespace {

using detail::MemorySource;

/// False if there was not enough memory. Any other failure throws.
bool succeeded(cudaError_t status, const char* call) {
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    return false;
  }
  check(status, call);
  return true;
}

class DeviceMemory final : public MemorySource {
 public:
  explicit DeviceMemory(int device) : device_(device) {}

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    return succeeded(cudaMalloc(&memory, bytes), "cudaMalloc") ? memory : nullptr;
  }

  void release(void* memory) noexcept override {
    const DeviceScope scope(device_);  // A cloud may be destroyed on any thread, at any time.
    if (cudaFree(memory) != cudaSuccess) static_cast<void>(cudaGetLastError());
  }

  [[nodiscard]] std::string shortage() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return "cudaMalloc failed with cudaErrorMemoryAllocation, and the GPU has " +
           std::to_string(free) + " bytes free";
  }

 private:
  int device_;
};

class PinnedMemory final : public MemorySource {
 public:
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocPortable);
    return succeeded(status, "cudaHostAlloc") ? memory : nullptr;
  }

  void release(void* memory) noexcept override {
    if (cudaFreeHost(memory) != cudaSuccess) static_cast<void>(cudaGetLastError());
  }

  [[nodiscard]] std::string shortage() const override {
    return "cudaHostAlloc failed with cudaErrorMemoryAllocation";
  }
};

}  // namespace

std::unique_ptr<MemorySource> make_device_memory(int device) {
  return std::make_unique<DeviceMemory>(device);
}

}  // namespace voxreg::cuda

std::unique_ptr<voxreg::detail::MemorySource> voxreg::detail::make_pinned_memory() {
  // A GPU may be listed and still refuse all work, as when another process has it to itself.
  void* trial = nullptr;
  if (cudaHostAlloc(&trial, 1, cudaHostAllocPortable) == cudaSuccess &&
      cudaFreeHost(trial) == cudaSuccess)
    return std::make_unique<cuda::PinnedMemory>();
  static_cast<void>(cudaGetLastError());
  return nullptr;
}
