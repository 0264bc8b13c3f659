// The whole optimiser loop in one cooperative kernel. Every block sums the same partial results in
// the same order and takes the same step, so an iteration needs only one barrier across the grid.

#include <cooperative_groups.h>

#include "block_sum.cuh"
#include "launch.cuh"
#include "tree_walk.cuh"

namespace voxreg::cuda {

namespace {

using core::Problem;
using core::SolverSettings;
using core::SolverState;
using core::Sums;

/// Every block reads all blocks' partial sums, so using more blocks than this is slower.
constexpr int kMaxBlocksPerMultiprocessor = 2;

/// This thread's sums for one pass. If the source is too small to fill the GPU, `lanes_per_point`
/// adjacent lanes split each point's voxel lookups, and the grid has a thread for every slice.
__device__ __forceinline__ Sums thread_sums(const Problem& problem, const core::Pass& pass,
                                            uint32_t lanes_per_point) {
  const core::LaneSlice share{static_cast<int>(threadIdx.x & (lanes_per_point - 1)),
                              static_cast<int>(lanes_per_point)};
  Sums sums{};
  for (uint32_t i = thread_index() / lanes_per_point; i < problem.size; i += gridDim.x * kBlock) {
    sums += core::point_terms(problem, pass, i, share);
  }
#pragma unroll
  for (int field = Sums::kInliers; field <= Sums::kBestScores; ++field) {  // Count each point once.
    float& value = sums.values[field];
    for (uint32_t step = 1; step < lanes_per_point; step *= 2) {
      value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, step));
    }
    if (share.part != 0) value = 0;
  }
  return sums;
}

/// `partials` is double-buffered, with two `Sums` per block, so that a block that runs ahead does
/// not overwrite sums that another is still reading.
template <bool kNearest>
__global__ void __launch_bounds__(kBlock, kMaxBlocksPerMultiprocessor)
    solve(Problem problem, SolverSettings settings, SolverState start, uint32_t most_passes,
          uint32_t lanes_per_point, Sums* partials, SolverState* result) {
  __shared__ BlockSolver solver;
  __shared__ float warp_sums[kWarps][kWarp];
  __shared__ double warp_totals[kWarps][kWarp];
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  problem.by_voxels = !kNearest;  // Already so. This lets the compiler drop the other matcher.

  solver.start(problem, settings, start);
  for (uint32_t passes = 0; passes < most_passes && !solver.state.finished; ++passes) {
    if constexpr (kNearest) {
      const core::NearestSearch job = problem.search_at(solver.pass.frame);
      for (uint32_t i = thread_index() / kWarp; i < problem.size; i += gridDim.x * kWarps) {
        find_nearest_one(problem.nearest.tree, job, i);
      }
      grid.sync();
    }
    Sums sums = thread_sums(problem, solver.pass, kNearest ? 1 : lanes_per_point);
    Sums* of_blocks = partials + passes % 2 * gridDim.x;
    const float block_sum = sum_over_warps(warp_sum_each(sums.values), warp_sums);
    if (threadIdx.x < kWarp) of_blocks[blockIdx.x].values[lane()] = block_sum;
    grid.sync();

    double share = 0.0;
#pragma unroll 8
    for (uint32_t block = threadIdx.x / kWarp; block < gridDim.x; block += kWarps) {
      share += __ldcg(&of_blocks[block].values[lane()]);
    }
    const double total = sum_over_warps(share, warp_totals);
    solver.step(problem, settings, total);
  }
  // Copy the result one word per thread. A single thread would need a bus transfer for each word.
  if (blockIdx.x == 0 && threadIdx.x < sizeof(SolverState) / sizeof(uint32_t)) {
    static_assert(sizeof(SolverState) <= kBlock * sizeof(uint32_t));
    reinterpret_cast<uint32_t*>(result)[threadIdx.x] =
        reinterpret_cast<uint32_t*>(&solver.state)[threadIdx.x];
  }
}

}  // namespace

void solve_fused(Queue& queue, const Problem& problem, const SolverSettings& settings,
                 const detail::FusedLimits& limits, SolverState& state) {
  const auto kernel = problem.by_voxels ? solve<false> : solve<true>;
  uint32_t& resident = queue.fused_blocks[problem.by_voxels ? 0 : 1];
  if (resident == 0) {
    int each = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, kBlock, 0),
          "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    resident = std::clamp(each, 1, kMaxBlocksPerMultiprocessor) * queue.multiprocessors;
  }
  const uint32_t most_blocks = std::min(resident, limits.blocks);
  uint32_t lanes_per_point = 1;
  while (problem.by_voxels && lanes_per_point < std::min(problem.lookups_per_point(), kWarp) &&
         problem.size <= most_blocks * kBlock / (2 * lanes_per_point)) {
    lanes_per_point *= 2;
  }
  const uint32_t points_per_block = problem.by_voxels ? kBlock / lanes_per_point : kWarps;
  const uint32_t blocks = std::min(most_blocks, detail::groups_for(problem.size, points_per_block));
  const auto partials = queue.engine.allocate<Sums>(2 * blocks);

  Problem problem_argument = problem;
  SolverSettings settings_argument = settings;
  uint32_t most_passes = limits.passes_per_launch;
  Sums* partial_sums = partials.data();
  SolverState* result = &queue.results->solver;
  void* arguments[] = {&problem_argument, &settings_argument, &state, &most_passes,
                       &lanes_per_point,  &partial_sums,      &result};
  // The cast is needed by CUDA 12.2, which has no overload for a function pointer.
  check(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(kernel), blocks, kBlock,
                                    arguments, 0, queue.stream),
        "cudaLaunchCooperativeKernel");
  queue.engine.wait();
  state = *result;
}

}  // namespace voxreg::cuda
