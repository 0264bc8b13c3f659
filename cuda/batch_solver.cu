// Solves one problem from many initial guesses at once, with one thread block per guess.

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

__global__ void __launch_bounds__(kBlock, 2)
    solve_each(core::Problem problem, core::SolverSettings settings, uint32_t most_passes,
               core::SolverState* states) {
  __shared__ BlockSolver solver;
  __shared__ float warp_sums[kWarps][kWarp];
  problem.by_voxels = true;  // Already true. This lets the compiler drop the other matcher.

  solver.start(problem, settings, states[blockIdx.x]);
  for (uint32_t passes = 0; passes < most_passes && !solver.state.finished; ++passes) {
    core::Sums sums{};
    for (uint32_t i = threadIdx.x; i < problem.size; i += kBlock)
      sums += core::point_terms(problem, solver.pass, i);
    const float total = sum_over_warps(warp_sum_each(sums.values), warp_sums);
    solver.step(problem, settings, total);
  }
  if (threadIdx.x == 0) states[blockIdx.x] = solver.state;
}

}  // namespace

void solve_batch(Queue& queue, const core::Problem& problem, const core::SolverSettings& settings,
                 uint32_t most_passes, core::SolverState* states, uint32_t count) {
  launch(queue, "the batch kernel", solve_each, count, kBlock, problem, settings, most_passes,
         states);
}

}  // namespace voxreg::cuda
