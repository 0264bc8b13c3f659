// Runs many solvers at once, with one thread block for each.

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

__device__ __forceinline__ void prefetch(const core::Problem& problem, uint32_t i) {
  const auto request = [](const void* address) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
  };
  request(problem.points + i * problem.stride);
  if (problem.covariances != nullptr) request(problem.covariances + i * problem.stride);
}

/// `kPrefetch` is for many different sources, which do not fit in the cache together.
template <bool kPrefetch>
__device__ __forceinline__ void solve_in_block(core::SolverJob job, uint32_t most_passes,
                                               core::SolverState& state) {
  __shared__ BlockSolver solver;
  __shared__ float warp_sums[kWarps][kWarp];
  job.problem.by_voxels = true;  // Already true. This lets the compiler drop the other matcher.

  solver.start(job.problem, job.settings, state);
  for (uint32_t passes = 0; passes < most_passes && !solver.state.finished; ++passes) {
    core::Sums sums{};
    for (uint32_t i = threadIdx.x; i < job.problem.size; i += kBlock) {
      if (kPrefetch && i + kBlock < job.problem.size) prefetch(job.problem, i + kBlock);
      sums += core::point_terms(job.problem, solver.pass, i);
    }
    const float total = sum_over_warps(warp_sum_each(sums.values), warp_sums);
    solver.step(job.problem, job.settings, total);
  }
  if (threadIdx.x == 0) state = solver.state;
}

__global__ void __launch_bounds__(kBlock, 2)
    solve_common_job(core::SolverJob job, uint32_t most_passes, core::SolverState* states) {
  follow_earlier_kernels();
  solve_in_block<false>(job, most_passes, states[blockIdx.x]);
}

__global__ void __launch_bounds__(kBlock, 2)
    solve_own_job(const core::SolverJob* jobs, uint32_t most_passes, core::SolverState* states) {
  follow_earlier_kernels();
  solve_in_block<true>(jobs[blockIdx.x], most_passes, states[blockIdx.x]);
}

}  // namespace

void solve_batch(Queue& queue, const core::SolverJob& common_job, const core::SolverJob* own_jobs,
                 uint32_t most_passes, core::SolverState* states, uint32_t count) {
  constexpr const char* kName = "the batch kernel";
  if (own_jobs == nullptr) {
    launch(queue, kName, solve_common_job, count, kBlock, common_job, most_passes, states);
  } else {
    launch(queue, kName, solve_own_job, count, kBlock, own_jobs, most_passes, states);
  }
}

}  // namespace voxreg::cuda
