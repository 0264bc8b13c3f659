#pragma once

#include "queue.hpp"
#include "warp.cuh"

namespace voxreg::cuda {

constexpr uint32_t kWarps = kBlock / kWarp;
static_assert(core::Sums::kSize == kWarp, "each lane carries one of the sums");

/// Adds one value per thread across the block's warps. The first warp gets the results.
template <typename T>
__device__ T sum_over_warps(T value, T (&scratch)[kWarps][kWarp]) {
  scratch[threadIdx.x / kWarp][lane()] = value;
  __syncthreads();
  T sum = 0;
  if (threadIdx.x < kWarp) {
    for (uint32_t warp = 0; warp < kWarps; ++warp) sum += scratch[warp][lane()];
  }
  return sum;
}

}  // namespace voxreg::cuda
