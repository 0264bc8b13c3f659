#pragma once

#include <string>

#include <cuda_runtime_api.h>

namespace voxreg::cuda {

/// The error's name and meaning, with a remedy where one is known. Clears the runtime's record of
/// it, so that a later call is not blamed.
std::string explain(cudaError_t status);

/// Throws `DeviceError` naming `call`, unless `status` is success.
void check(cudaError_t status, const char* call);

/// Makes a device current, and restores the one before. Never throws: if the device cannot be set,
/// `status()` says why.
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
