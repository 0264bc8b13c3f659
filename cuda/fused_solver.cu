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
  /// Each solver has two sets, so that a block that runs ahead does not overwrite what another is
  /// still reading.
  volatile std::uint64_t* words;

  [[nodiscard]] __device__ volatile std::uint64_t& word(uint32_t pass, uint32_t block) const {
    return words[((2 * blockIdx.y + pass % 2) * gridDim.x + block) * kWarp + lane()];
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

/// Each row of the grid is one solver. With no `pose`, its state comes from `results` too.
template <bool kNearest>
__global__ void __launch_bounds__(kSolverBlock, 1)
    solve(Problem problem, SolverSettings settings, const VOXREG_GRID_CONSTANT SolverState start,
          uint32_t most_passes, uint32_t lanes_per_point, Exchange exchange, SolverState* results,
          core::PivotPose* pose) {
  __shared__ BlockSolver solver;
  __shared__ float warp_sums[kSolverWarps][kWarp];
  __shared__ double warp_totals[kSolverWarps][kWarp];
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  problem.by_voxels = !kNearest;  // Already so. This lets the compiler drop the other matcher.

  SolverState* result = results + blockIdx.y;
  solver.start(problem, settings, pose != nullptr ? start : *result);
  const bool was_finished = solver.state.finished;  // It must still meet the others in pass 0.
  for (uint32_t passes = 0; passes < most_passes && (passes == 0 || !solver.state.finished);
       ++passes) {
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
    if (!was_finished) solver.step(problem, settings, total);
  }
  if (blockIdx.x == 0) copy_in_block(*result, solver.state);
  if (thread_index() == 0 && pose != nullptr) *pose = solver.state.pose;
}

bool launch_solvers(Queue& queue, core::SolverJob job, const detail::FusedLimits& limits,
                    Exchange exchange, uint32_t solvers, SolverState start, SolverState* results,
                    core::PivotPose* pose) {
  const Problem& problem = job.problem;
  const auto kernel = problem.by_voxels ? solve<false> : solve<true>;
  const uint32_t most_blocks = std::min(queue.multiprocessors / solvers, limits.blocks);
  uint32_t lanes_per_point = 1;
  while (problem.by_voxels && lanes_per_point < std::min(problem.lookups_per_point(), kWarp) &&
         problem.size <= most_blocks * kSolverBlock / (2 * lanes_per_point)) {
    lanes_per_point *= 2;
  }
  const uint32_t points_per_block =
      problem.by_voxels ? kSolverBlock / lanes_per_point : kSolverWarps;
  const uint32_t blocks = std::min(most_blocks, detail::groups_for(problem.size, points_per_block));

  uint32_t most_passes = limits.passes_per_launch;
  void* arguments[] = {&job.problem,     &job.settings, &start,   &most_passes,
                       &lanes_per_point, &exchange,     &results, &pose};
  // The cast is needed by CUDA 12.2, which has no overload for a function pointer.
  const cudaError_t status =
      cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(kernel), {blocks, solvers},
                                  kSolverBlock, arguments, 0, queue.stream);
  if (status == cudaErrorCooperativeLaunchTooLarge) {  // As under MPS, with a share of the GPU.
    static_cast<void>(cudaGetLastError());
    return false;
  }
  check(status, "cudaLaunchCooperativeKernel");
  return true;
}

}  // namespace

bool solve_fused(Queue& queue, const core::SolverJob& job, const detail::FusedLimits& limits,
                 std::uint64_t* scratch, const SolverState& state, core::PivotPose* pose) {
  return launch_solvers(queue, job, limits, {scratch}, 1, state, &queue.results->solver, pose);
}

bool solve_fused(Queue& queue, const core::SolverJob& job, const detail::FusedLimits& limits,
                 std::uint64_t* scratch, SolverState* states, uint32_t count) {
  return launch_solvers(queue, job, limits, {scratch}, count, {}, states, nullptr);
}

}  // namespace voxreg::cuda
