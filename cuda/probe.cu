#include <string>

#include "check.hpp"
#include "engine/backends.hpp"

namespace voxreg::detail {

namespace {

/// Never runs. Loading it shows whether this binary has code for the device.
__global__ void probe() {}

}  // namespace

GpuInfo probe_gpu(int device) {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) return {false, cuda::explain(status)};
  if (device < 0 || device >= count) {
    return {false, "there is no CUDA device " + std::to_string(device) + "; this machine has " +
                       std::to_string(count)};
  }
  cudaDeviceProp properties{};
  status = cudaGetDeviceProperties(&properties, device);
  if (status != cudaSuccess) return {false, cuda::explain(status)};
  const std::string name = std::string(properties.name) + ", compute capability " +
                           std::to_string(properties.major) + "." +
                           std::to_string(properties.minor) + ", " +
                           std::to_string(properties.totalGlobalMem >> 20U) + " MiB";

  const cuda::DeviceScope scope(device);
  cudaFuncAttributes attributes{};
  status =
      scope.status() == cudaSuccess ? cudaFuncGetAttributes(&attributes, probe) : scope.status();
  if (status != cudaSuccess) return {false, name + ": " + cuda::explain(status)};
  return {true, name};
}

std::string cuda_version() {
  return std::to_string(CUDART_VERSION / 1000) + "." + std::to_string(CUDART_VERSION % 1000 / 10);
}

}  // namespace voxreg::detail
