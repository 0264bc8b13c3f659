#pragma once

#include <string>

#include <voxreg/export.hpp>
#include <voxreg/version.hpp>

namespace voxreg {

/// The compiler, CUDA version and optional parts that this library was built with.
struct BuildInfo {
  std::string version;
  std::string compiler;
  std::string cuda_version;        ///< Empty in a build without CUDA.
  std::string cuda_architectures;  ///< The architecture list that was given to CMake.
  std::string simd;                ///< The instruction set that the CPU backend uses here.
  bool nanoflann = false;
};

VOXREG_API BuildInfo build_info();

/// Whether a CUDA device can run this library.
struct GpuInfo {
  bool usable = false;
  std::string description;  ///< Its name, compute capability and memory, or why it is not usable.
};

/// Queries one CUDA device. A missing GPU or driver is reported in the result, never thrown.
VOXREG_API GpuInfo gpu_info(int device = 0);

}  // namespace voxreg
