// Runs many solvers at once, with one thread block for each.

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

/// Loads an element with a hint that it is read once, so that the caches keep the voxels instead.
__device__ __forceinline__ core::SourcePoint load_streaming(const core::Problem& problem,
                                                            uint32_t i) {
  const uint32_t index = min(i, problem.size - 1) * problem.stride;
  const float4 p = __ldcs(reinterpret_cast<const float4*>(problem.points + index));
  core::SourcePoint source{{{p.x, p.y, p.z}, __float_as_uint(p.w)}, {}};
  if (problem.covariances == nullptr) return source;
  const auto* halves = reinterpret_cast<const float2*>(problem.covariances + index);
  const float2 a = __ldcs(halves), b = __ldcs(halves + 1), c = __ldcs(halves + 2);
  source.covariance = {a.x, a.y, b.x, b.y, c.x, c.y};
  return source;
}

/// `kStreams` is for many different sources, which do not fit in the cache together.
template <bool kStreams>
__device__ __forceinline__ void solve_in_block(core::SolverJob job, uint32_t most_passes,
                                               core::SolverState& state) {
  __shared__ BlockSolver solver;
  __shared__ float warp_sums[kWarps][kWarp];
  job.problem.by_voxels = true;  // Already true. This lets the compiler drop the other matcher.

  solver.start(job.problem, job.settings, state);
  for (uint32_t passes = 0; passes < most_passes && !solver.state.finished; ++passes) {
    core::Sums sums{};
    core::SourcePoint next =
        kStreams ? load_streaming(job.problem, threadIdx.x) : core::SourcePoint{};
    for (uint32_t i = threadIdx.x; i < job.problem.size; i += kBlock) {
      if constexpr (kStreams) {
        const core::SourcePoint source = next;
        next = load_streaming(job.problem, i + kBlock);
        sums += core::point_terms(job.problem, solver.pass, source, i);
      } else {
        sums += core::point_terms(job.problem, solver.pass, i);
      }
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
