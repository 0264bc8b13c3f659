// Stands in for cuda/ in a build without CUDA.

#include <voxreg/errors.hpp>

#include "engine/backends.hpp"

namespace voxreg::detail {

GpuInfo probe_gpu(int /*device*/) {
  return {false, "voxreg was built without CUDA; install the CUDA Toolkit and build it again"};
}

std::unique_ptr<Engine> make_cuda_engine(const ContextOptions& options) {
  throw DeviceError(probe_gpu(options.device).description);
}

std::unique_ptr<MemorySource> make_pinned_memory() {
  return nullptr;
}

std::string cuda_version() {
  return {};
}

}  // namespace voxreg::detail
