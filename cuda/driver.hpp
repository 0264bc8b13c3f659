#pragma once

// Calls into the CUDA driver without linking it, so that programs still start where it is missing.

#include <string>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <voxreg/errors.hpp>

#define VOXREG_HAS_GREEN_CONTEXTS (CUDART_VERSION >= 12050)

namespace voxreg::cuda {

inline void check(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS)
    throw DeviceError(std::string(call) + " failed: CUresult " + std::to_string(status));
}

#if VOXREG_HAS_GREEN_CONTEXTS

inline void* driver_function(const char* name) {
  void* function = nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault) != cudaSuccess)
    static_cast<void>(cudaGetLastError());
  return function;
}

/// Null if the driver is too old to have it.
#define VOXREG_DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(voxreg::cuda::driver_function(#name))

#endif

}  // namespace voxreg::cuda
