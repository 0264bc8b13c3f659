#pragma once

#include <string>

#include <cuda_runtime_api.h>

namespace voxreg::cuda {

/// Returns the error's name and meaning, with a remedy where one is known. It also clears CUDA's
/// last error, so that a later call does not report it again.
std::string explain(cudaError_t status);

/// Throws `DeviceError` naming `call`, unless `status` is success.
void check(cudaError_t status, const char* call);

int device_attribute(cudaDeviceAttr which, int device);
cudaPointerAttributes attributes_of(const void* memory);

/// Makes a device current for a scope, then restores the previous one. It never throws: if the
/// device cannot be set, `status()` says why.
class DeviceScope {
 public:
  explicit DeviceScope(int device) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  int previous_ = 0;
  bool switched_ = false;
  cudaError_t status_;
};

}  // namespace voxreg::cuda
