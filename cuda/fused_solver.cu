// The whole optimiser loop in one cooperative kernel. Every block sums the same partial results in
// the same order and takes the same step, so an iteration needs only one exchange across the grid.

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

/// Every block reads all blocks' partial sums, so a few large blocks are quicker than many.
constexpr uint32_t kSolverBlock = 512;
constexpr uint32_t kSolverWarps = kSolverBlock / kWarp;

/// Passes the blocks' sums to all blocks. Each value travels in one word with the number of its
/// pass, and readers wait for that number. A barrier would take two more trips to memory, and would
/// empty the caches of the points and voxels that the next pass reads again.
struct Exchange {
  /// Two sets, so that a block that runs ahead does not overwrite what another is still reading.
  volatile std::uint64_t* words;

  [[nodiscard]] __device__ volatile std::uint64_t& word(uint32_t pass, uint32_t block) const {
    return words[(pass % 2 * gridDim.x + block) * kWarp + lane()];
  }

  __device__ void send(uint32_t pass, float value) const {
    word(pass, blockIdx.x) = std::uint64_t{pass} << 32U | __float_as_uint(value);
  }

  /// This warp's share of the sum over all blocks.
  [[nodiscard]] __device__ double receive(uint32_t pass) const {
    constexpr uint32_t kTogether = 5;
    double share = 0.0;
    for (uint32_t first = threadIdx.x / kWarp; first < gridDim.x;
         first += kTogether * kSolverWarps) {
      std::uint64_t found[kTogether];
      for (bool complete = false; !complete;) {
        complete = true;
#pragma unroll
        for (uint32_t i = 0; i < kTogether; ++i) {
          const uint32_t block = first + i * kSolverWarps;
          found[i] = std::uint64_t{pass} << 32U;
          if (block < gridDim.x) found[i] = word(pass, block);
        }
        for (const std::uint64_t value : found) complete &= value >> 32U == pass;
      }
      for (const std::uint64_t value : found)
        share += __uint_as_float(static_cast<uint32_t>(value));
    }
    return share;
  }
};

/// This thread's sums for one pass. If the source is too small to fill the GPU, `lanes_per_point`
/// adjacent lanes split each point's voxel lookups, and the grid has a thread for every slice.
__device__ __forceinline__ Sums thread_sums(const Problem& problem, const core::Pass& pass,
                                            uint32_t lanes_per_point) {
  const core::LaneSlice share{static_cast<int>(threadIdx.x & (lanes_per_point - 1)),
                              static_cast<int>(lanes_per_point)};
  Sums sums{};
  for (uint32_t i = thread_index() / lanes_per_point; i < problem.size;
       i += gridDim.x * kSolverBlock) {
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

template <bool kNearest>
__global__ void __launch_bounds__(kSolverBlock, 1)
    solve(Problem problem, SolverSettings settings, SolverState start, uint32_t most_passes,
          uint32_t lanes_per_point, Exchange exchange, SolverState* result, core::PivotPose* pose) {
  __shared__ BlockSolver solver;
  __shared__ float warp_sums[kSolverWarps][kWarp];
  __shared__ double warp_totals[kSolverWarps][kWarp];
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  problem.by_voxels = !kNearest;  // Already so. This lets the compiler drop the other matcher.

  solver.start(problem, settings, start);
  for (uint32_t passes = 0; passes < most_passes && !solver.state.finished; ++passes) {
    if constexpr (kNearest) {
      const core::NearestSearch job = problem.search_at(solver.pass.frame);
      for (uint32_t i = thread_index() / kWarp; i < problem.size; i += gridDim.x * kSolverWarps) {
        find_nearest_one(problem.nearest.tree, job, i);
      }
      grid.sync();
    }
    Sums sums = thread_sums(problem, solver.pass, kNearest ? 1 : lanes_per_point);
    const float block_sum = sum_over_warps(warp_sum_each(sums.values), warp_sums);
    if (threadIdx.x < kWarp) exchange.send(passes, block_sum);
    if (passes == 0) {  // The memory may hold any number until every block has written both sets.
      if (threadIdx.x < kWarp) exchange.word(1, blockIdx.x) = 0;
      grid.sync();
    }
    const double total = sum_over_warps(exchange.receive(passes), warp_totals);
    solver.step(problem, settings, total);
  }
  // Copy the result one word per thread. A single thread would need a bus transfer for each word.
  if (blockIdx.x == 0 && threadIdx.x < sizeof(SolverState) / sizeof(uint32_t)) {
    static_assert(sizeof(SolverState) <= kSolverBlock * sizeof(uint32_t));
    reinterpret_cast<uint32_t*>(result)[threadIdx.x] =
        reinterpret_cast<uint32_t*>(&solver.state)[threadIdx.x];
  }
  if (thread_index() == 0) *pose = solver.state.pose;
}

}  // namespace

void solve_fused(Queue& queue, const Problem& problem, const SolverSettings& settings,
                 const detail::FusedLimits& limits, const SolverState& state,
                 std::uint64_t* scratch, core::PivotPose* pose) {
  const auto kernel = problem.by_voxels ? solve<false> : solve<true>;
  const uint32_t most_blocks = std::min(queue.multiprocessors, limits.blocks);
  uint32_t lanes_per_point = 1;
  while (problem.by_voxels && lanes_per_point < std::min(problem.lookups_per_point(), kWarp) &&
         problem.size <= most_blocks * kSolverBlock / (2 * lanes_per_point)) {
    lanes_per_point *= 2;
  }
  const uint32_t points_per_block =
      problem.by_voxels ? kSolverBlock / lanes_per_point : kSolverWarps;
  const uint32_t blocks = std::min(most_blocks, detail::groups_for(problem.size, points_per_block));

  Problem problem_argument = problem;
  SolverSettings settings_argument = settings;
  uint32_t most_passes = limits.passes_per_launch;
  SolverState start = state;
  Exchange exchange{scratch};
  SolverState* result = &queue.results->solver;
  void* arguments[] = {&problem_argument, &settings_argument, &start,  &most_passes,
                       &lanes_per_point,  &exchange,          &result, &pose};
  // The cast is needed by CUDA 12.2, which has no overload for a function pointer.
  check(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(kernel), blocks, kSolverBlock,
                                    arguments, 0, queue.stream),
        "cudaLaunchCooperativeKernel");
}

}  // namespace voxreg::cuda
