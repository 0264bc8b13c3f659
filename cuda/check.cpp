#include "check.hpp"

#include <voxreg/errors.hpp>

namespace voxreg::cuda {

namespace {

const char* remedy(cudaError_t status) {
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      return "; install an NVIDIA driver that supports this CUDA version, or use the CPU backend";
    case cudaErrorNoDevice:
      return "; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU backend";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorUnsupportedPtxVersion:
      return "; build voxreg again with this GPU's number in CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorHardwareStackError:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorECCUncorrectable:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
#if CUDART_VERSION >= 12080
    case cudaErrorContained:
    case cudaErrorTensorMemoryLeak:
#endif
      return "; this error poisons the CUDA context: every later CUDA call fails until the process "
             "restarts";
    default:
      return "";
  }
}

}  // namespace

std::string explain(cudaError_t status) {
  static_cast<void>(cudaGetLastError());
  return std::string(cudaGetErrorName(status)) + " (" + cudaGetErrorString(status) + ")" +
         remedy(status);
}

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw DeviceError(std::string(call) + " failed: " + explain(status));
}

int device_attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
  return value;
}

cudaPointerAttributes attributes_of(const void* memory) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, memory), "cudaPointerGetAttributes");
  return found;
}

DeviceScope::DeviceScope(int device) noexcept : status_(cudaGetDevice(&previous_)) {
  if (status_ != cudaSuccess || previous_ == device) return;
  status_ = cudaSetDevice(device);
  switched_ = status_ == cudaSuccess;
}

DeviceScope::~DeviceScope() {
  if (switched_ && cudaSetDevice(previous_) != cudaSuccess) static_cast<void>(cudaGetLastError());
}

}  // namespace voxreg::cuda
