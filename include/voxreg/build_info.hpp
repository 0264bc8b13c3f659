#pragma once

#include <string>

#include <voxreg/export.hpp>
#include <voxreg/version.hpp>

namespace voxreg {

/// What this library was built with.
struct BuildInfo {
  std::string version;
  std::string compiler;
  std::string cuda_version;        ///< Empty in a build without CUDA.
  std::string cuda_architectures;  ///< As given to CMake.
  std::string simd;                ///< What the CPU backend uses on this machine.
  bool nanoflann = false;
};

VOXREG_API BuildInfo build_info();

struct GpuInfo {
  bool usable = false;
  std::string description;  ///< Its name, compute capability and memory, or why it is not usable.
};

/// Looks at one CUDA device. Never throws for a missing GPU or driver.
VOXREG_API GpuInfo gpu_info(int device = 0);

}  // namespace voxreg
