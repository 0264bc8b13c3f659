#include "device_scan.hpp"

#include <string>

#include <cuda_runtime_api.h>

#include <voxreg/errors.hpp>

namespace voxreg::bench {
namespace {

void check(cudaError_t error, const char* call) {
  if (error != cudaSuccess) throw DeviceError(std::string(call) + ": " + cudaGetErrorString(error));
}

}  // namespace

DeviceScan::DeviceScan(const Scan& scan) : count_(scan.size()) {
  const std::size_t bytes = scan.floats.size() * sizeof(float);
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "cudaMalloc");
  memory_.reset(memory, cudaFree);
  check(cudaMemcpy(memory, scan.floats.data(), bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  // The copy may still be under way, and a context's stream does not wait for the default stream.
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

}  // namespace voxreg::bench
