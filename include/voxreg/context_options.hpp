#pragma once

#include <cstddef>

#include <voxreg/enums.hpp>

namespace voxreg {

struct ContextOptions {
  Backend backend = Backend::Auto;
  int device = 0;  ///< CUDA device number.
  void* stream =
      nullptr;      ///< A `cudaStream_t` that outlives the context; null makes a private one.
  int threads = 0;  ///< CPU threads, the caller's included; 0 is every available core.
  CpuSearch cpu_search = CpuSearch::BoxTree;
  /// The most bytes of the backend's memory that the context may hold; 0 is no limit. Going over
  /// throws `OutOfMemory`. See `estimate_memory`.
  std::size_t memory_limit = 0;
  bool time_stages = false;  ///< Fill `Statistics::stage_ms`. Waits after each stage, so is slower.
};

}  // namespace voxreg
