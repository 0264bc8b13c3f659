#pragma once

#include <cstddef>

#include <voxreg/enums.hpp>

namespace voxreg {

/// Selects the backend of a `Context` and the resources that it may use.
struct ContextOptions {
  Backend backend = Backend::Auto;
  int device = 0;  ///< CUDA device number.
  /// The caller's `cudaStream_t`, which must outlive the context. Null creates a private one.
  void* stream = nullptr;
  int threads = 0;  ///< CPU threads, including the calling one; 0 uses every core, within a
                    ///< container's quota.
  CpuSearch cpu_search = CpuSearch::BoxTree;
  /// The most backend memory that the context may hold, in bytes; 0 means no limit. Exceeding it
  /// throws `OutOfMemory`. See `estimate_memory`.
  std::size_t memory_limit = 0;
  bool time_stages = false;  ///< Fills `Statistics::stage_ms`. Slower: waits after each stage.
};

}  // namespace voxreg
