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
      const float low = values[i];
      const float high = values[i + half];
      values[i] = (upper ? high : low) + __shfl_xor_sync(kAllLanes, upper ? low : high, half);
    }
  }
#pragma unroll
  for (int step = N; step < 32; step *= 2) values[0] += __shfl_xor_sync(kAllLanes, values[0], step);
  return values[0];
}

/// Compares each lane's value with that of lane ^ `flip`, and keeps the smaller in the lane whose
/// `bit` is clear, or for a descending order the larger.
template <typename T>
__device__ __forceinline__ T warp_order(T value, std::uint32_t flip, std::uint32_t bit,
                                        bool ascending) {
  const T other = __shfl_xor_sync(kAllLanes, value, flip);
  const bool keeps_smaller = ((lane() & bit) == 0) == ascending;
  return (other < value) == keeps_smaller ? other : value;
}

/// Sorts a bitonic sequence in each group of `Size` lanes.
template <std::uint32_t Size, typename T>
__device__ __forceinline__ T warp_merge(T value, bool ascending = true) {
#pragma unroll
  for (std::uint32_t step = Size / 2; step > 0; step /= 2)
    value = warp_order(value, step, step, ascending);
  return value;
}

/// A bitonic sort of one value per lane, in each group of `Size` lanes.
template <std::uint32_t Size = kWarp, typename T>
__device__ __forceinline__ T warp_sort(T value, bool ascending = true) {
  if constexpr (Size > 2) value = warp_sort<Size / 2>(value, ascending);
  return warp_merge<Size / 2>(warp_order(value, Size - 1, Size / 2, ascending), ascending);
}

}  // namespace voxreg::cuda
