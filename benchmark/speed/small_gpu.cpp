#include "small_gpu.hpp"

#include "../../cuda/driver.hpp"

namespace voxreg::bench {

void confine_to_multiprocessors([[maybe_unused]] unsigned count) {
#if VOXREG_HAS_GREEN_CONTEXTS
#define VOXREG_CALL(name, ...) cuda::check(VOXREG_DRIVER_FUNCTION(name)(__VA_ARGS__), #name)
  if (cudaSetDevice(0) == cudaSuccess && VOXREG_DRIVER_FUNCTION(cuGreenCtxCreate) != nullptr) {
    CUdevResource whole{};
    CUdevResource share{};
    unsigned shares = 1;
    VOXREG_CALL(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    VOXREG_CALL(cuDevSmResourceSplitByCount, &share, &shares, &whole, nullptr, 0, count);
    if (share.sm.smCount != count) {
      throw InvalidArgument("this GPU has no share of " + std::to_string(count) +
                            " multiprocessors; it offers " + std::to_string(share.sm.smCount));
    }
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUcontext context = nullptr;
    VOXREG_CALL(cuDevResourceGenerateDesc, &description, &share, 1);
    VOXREG_CALL(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    VOXREG_CALL(cuCtxFromGreenCtx, &context, green);
    VOXREG_CALL(cuCtxSetCurrent, context);
    return;
  }
#endif
  throw DeviceError("a share of a GPU needs a usable GPU, and CUDA 12.5 or later");
}

}  // namespace voxreg::bench
