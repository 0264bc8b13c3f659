#include <voxreg/build_info.hpp>

#include "engine/backends.hpp"

namespace voxreg {

BuildInfo build_info() {
  BuildInfo info;
  info.version = VOXREG_VERSION;
  info.compiler = VOXREG_COMPILER;
  info.cuda_version = detail::cuda_version();
  if (!info.cuda_version.empty()) info.cuda_architectures = VOXREG_CUDA_ARCHITECTURES;
  info.simd = detail::cpu_simd();
#ifdef VOXREG_HAS_NANOFLANN
  info.nanoflann = true;
#endif
  return info;
}

GpuInfo gpu_info(int device) {
  return detail::probe_gpu(device);
}

}  // namespace voxreg
