#pragma once

// Warp-level collective operations. All 32 lanes must call them together.

#include "core/math/portability.hpp"

namespace voxreg::cuda {

constexpr std::uint32_t kWarp = 32;
constexpr std::uint32_t kAllLanes = 0xFFFFFFFFU;

__device__ inline std::uint32_t lane() {
  return threadIdx.x % kWarp;
}

__device__ inline std::uint32_t warp_min(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (int step = 16; step > 0; step /= 2)
    value = min(value, __shfl_xor_sync(kAllLanes, value, step));
  return value;
#endif
}

/// Sums each of N values over the warp, and returns to each lane the sum of value `lane() % N`. At
/// each step lanes exchange half of their values, so it takes about N shuffles rather than 5 N.
template <int N>
__device__ __forceinline__ float warp_sum_each(float (&values)[N]) {
#pragma unroll
  for (int half = N / 2; half > 0; half /= 2) {
    const bool upper = (lane() & half) != 0;
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
      if (i >= half) continue;
      const float kept = upper ? values[i + half] : values[i];
      const float given = upper ? values[i] : values[i + half];
      values[i] = kept + __shfl_xor_sync(kAllLanes, given, half);
    }
  }
#pragma unroll
  for (int step = N; step < 32; step *= 2) values[0] += __shfl_xor_sync(kAllLanes, values[0], step);
  return values[0];
}

/// Sorts a bitonic sequence in each group of `Size` lanes.
template <int Size>
__device__ __forceinline__ std::uint64_t warp_merge(std::uint64_t value, bool ascending = true) {
#pragma unroll
  for (int step = Size / 2; step > 0; step /= 2) {
    const std::uint64_t other = __shfl_xor_sync(kAllLanes, value, step);
    const bool keeps_smaller = ((lane() & step) == 0) == ascending;
    if ((other < value) == keeps_smaller) value = other;
  }
  return value;
}

/// A bitonic sort of one value per lane.
__device__ __forceinline__ std::uint64_t warp_sort(std::uint64_t value, bool ascending = true) {
  value = warp_merge<2>(value, (lane() & 2U) == 0);
  value = warp_merge<4>(value, (lane() & 4U) == 0);
  value = warp_merge<8>(value, (lane() & 8U) == 0);
  value = warp_merge<16>(value, (lane() & 16U) == 0);
  return warp_merge<32>(value, ascending);
}

}  // namespace voxreg::cuda
