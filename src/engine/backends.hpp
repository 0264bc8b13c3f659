#pragma once

// The entry points through which the API creates and queries the two backends.

#include <memory>
#include <string>

#include <voxreg/build_info.hpp>
#include <voxreg/context_options.hpp>

#include "engine/engine.hpp"

namespace voxreg::detail {

/// `options.threads` is at least 1 here.
std::unique_ptr<Engine> make_cpu_engine(const ContextOptions& options);
std::unique_ptr<MemorySource> make_host_memory();
/// The instruction set that the CPU backend picks on this machine.
std::string cpu_simd();

/// `probe_gpu` must have found the device usable.
std::unique_ptr<Engine> make_cuda_engine(const ContextOptions& options);
/// Page-locked host memory for all GPUs. Null if there is no GPU.
std::unique_ptr<MemorySource> make_pinned_memory();
GpuInfo probe_gpu(int device);
/// Empty in a build without CUDA.
std::string cuda_version();

}  // namespace voxreg::detail
