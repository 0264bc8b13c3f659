#pragma once

#include <cstddef>

#include <voxreg/detail/require_cxx17.hpp>

namespace voxreg {

/// Milliseconds spent in each stage.
struct StageTimes {
  double upload = 0.0;
  double filter = 0.0;  ///< Range filter and downsampling.
  double tree = 0.0;
  double covariances = 0.0;
  double map = 0.0;
  double solve = 0.0;
};

/// Totals since a context was created. The memory figures are the backend's: GPU memory for CUDA.
struct Statistics {
  std::size_t allocations = 0;  ///< Calls to the driver or system allocator; flat once warmed up.
  /// Held by clouds and maps. What a long list of pairs adds to them on a GPU counts in whole
  /// slabs.
  std::size_t bytes_in_use = 0;
  std::size_t bytes_reserved = 0;  ///< In use, or pooled for reuse.
  std::size_t peak_bytes_reserved = 0;
  StageTimes stage_ms;  ///< Zero unless `ContextOptions::time_stages` is set.
};

}  // namespace voxreg
