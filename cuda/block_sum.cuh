#pragma once

#include "queue.hpp"
#include "warp.cuh"

namespace voxreg::cuda {

constexpr uint32_t kWarps = kBlock / kWarp;
static_assert(core::Sums::kSize == kWarp, "each lane carries one of the sums");

/// Sums each lane's value across the block's warps. Only the first warp receives the results.
template <typename T, uint32_t Warps>
__device__ T sum_over_warps(T value, T (&scratch)[Warps][kWarp]) {
  scratch[threadIdx.x / kWarp][lane()] = value;
  __syncthreads();
  T sum = 0;
  if (threadIdx.x < kWarp) {
    for (uint32_t warp = 0; warp < Warps; ++warp) sum += scratch[warp][lane()];
  }
  return sum;
}

/// Copies with one word per thread. A single thread would wait for each word in turn.
template <typename T>
__device__ __forceinline__ void copy_in_block(T& to, const T& from) {
  for (uint32_t i = threadIdx.x; i < sizeof(T) / sizeof(uint32_t); i += blockDim.x)
    reinterpret_cast<uint32_t*>(&to)[i] = reinterpret_cast<const uint32_t*>(&from)[i];
}

/// A solver that one block runs, in its shared memory.
struct BlockSolver {
  core::SolverState state;
  core::Pass pass;
  core::Totals totals;

  __device__ __forceinline__ void start(const core::Problem& problem,
                                        const core::SolverSettings& settings,
                                        const core::SolverState& from) {
    copy_in_block(state, from);
    __syncthreads();
    if (threadIdx.x == 0) pass = core::next_pass(problem, state, settings);
    __syncthreads();
  }

  /// Advances the solver by one pass. `total` is this thread's result from `sum_over_warps`.
  __device__ __forceinline__ void step(const core::Problem& problem,
                                       const core::SolverSettings& settings, double total) {
    if (threadIdx.x < kWarp) totals.values[lane()] = total;
    __syncwarp();
    if (threadIdx.x == 0) {
      core::advance(state, totals, settings);
      if (!state.finished) pass = core::next_pass(problem, state, settings);
    }
    __syncthreads();
  }
};

}  // namespace voxreg::cuda
