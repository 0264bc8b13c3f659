// Sums the terms of support at many poses. The sums are few, so they go straight to pinned memory.

#include "block_sum.cuh"
#include "launch.cuh"

// Lets a kernel take its argument's address with no copy. Pascal lacks it.
#if __CUDA_ARCH__ >= 700
#define VOXREG_GRID_CONSTANT __grid_constant__
#else
#define VOXREG_GRID_CONSTANT
#endif

namespace voxreg::cuda {

namespace {

/// A patch's voxels take many dependent reads. So a block lists its patches, and all its threads
/// share their voxels. With no `passes` it uses `only`, at `solved` if that is set.
__global__ void __launch_bounds__(kBlock)
    sum_support_terms(const VOXREG_GRID_CONSTANT SupportPass only, const core::PivotPose* solved,
                      const SupportPass* passes, uint32_t blocks_per_pose, core::Sums* block_sums) {
  follow_earlier_kernels();
  __shared__ SupportPass pass;
  __shared__ core::FloatPose pose;
  __shared__ core::PlacedPatch listed[kBlock];
  __shared__ int fits[kBlock];  // Floats. Those that are not negative have the order of their bits.
  __shared__ uint32_t count;
  __shared__ float warp_sums[kWarps][kWarp];
  static_assert(sizeof pass <= kBlock * sizeof(uint32_t));
  if (threadIdx.x < sizeof pass / sizeof(uint32_t)) {
    const SupportPass* given = passes != nullptr ? passes + blockIdx.x / blocks_per_pose : &only;
    reinterpret_cast<uint32_t*>(&pass)[threadIdx.x] =
        reinterpret_cast<const uint32_t*>(given)[threadIdx.x];
  }
  __syncthreads();
  const core::SupportProblem& problem = pass.problem;
  if (threadIdx.x == 0) pose = problem.float_pose(solved != nullptr ? *solved : pass.pose);
  core::Sums sums{};
  for (uint32_t first = 0; first < problem.size; first += blocks_per_pose * kBlock) {
    if (threadIdx.x == 0) count = 0;
    // Only the start of the list is in use, so neighbouring patches go to different blocks.
    const uint32_t i = first + threadIdx.x * blocks_per_pose + blockIdx.x % blocks_per_pose;
    const core::Patch patch = i < problem.size ? problem.patches[i] : core::Patch{};
    __syncthreads();
    core::PlacedPatch placed{};
    uint32_t slot = core::kNone;
    if (patch.weight > 0 && core::place(problem, pose, patch, placed)) {
      slot = atomicAdd(&count, 1);
      listed[slot] = placed;
      fits[slot] = __float_as_int(core::kNotNear);
    }
    __syncthreads();
    const uint32_t patches = count;
    for (uint32_t job = threadIdx.x; job < patches * core::kVoxelsAround; job += kBlock) {
      int* best = &fits[job % patches];
      const float fit =
          core::improved_fit(problem, listed[job % patches], static_cast<int>(job / patches),
                             __int_as_float(atomicOr(best, 0)));
      if (fit >= 0) atomicMax(best, __float_as_int(std::fabs(fit)));
    }
    __syncthreads();
    core::add_support_terms(sums, patch,
                            slot == core::kNone ? core::kNotNear : __int_as_float(fits[slot]));
  }
  const float total = sum_over_warps(warp_sum_each(sums.values), warp_sums);
  if (threadIdx.x < kWarp) block_sums[blockIdx.x].values[threadIdx.x] = total;
}

/// Runs the first `count` passes in pinned memory, and adds their sums to `totals`.
void run_passes(Queue& queue, uint32_t count, const core::PivotPose* solved, core::Totals* totals) {
  constexpr uint32_t kListedPerBlock = 48;
  PinnedResults& pinned = *queue.results;
  uint32_t longest = 1;
  for (uint32_t i = 0; i < count; ++i)
    longest = std::max(longest, pinned.support_passes[i].problem.size);
  const uint32_t blocks_per_pose =
      std::min(kMaxSupportBlocks / count, detail::groups_for(longest, kListedPerBlock));
  const auto passes = queue.engine.allocate<SupportPass>(count > 1 ? count : 0);
  if (count > 1) copy_by_kernel(queue, passes.data(), pinned.support_passes, passes.bytes());
  launch(queue, "the support kernel", sum_support_terms, count * blocks_per_pose, kBlock,
         pinned.support_passes[0], solved, passes.data(), blocks_per_pose, &pinned.support_sums[0]);
  check(cudaStreamSynchronize(queue.stream), "cudaStreamSynchronize");
  for (uint32_t block = 0; block < count * blocks_per_pose; ++block)
    totals[block / blocks_per_pose] += pinned.support_sums[block];
}

}  // namespace

std::vector<core::Totals> sum_support(Queue& queue, const std::vector<core::SupportJob>& jobs) {
  std::vector<core::Totals> totals(jobs.size());
  for (std::size_t first = 0; first < jobs.size(); first += kMaxSupportBlocks) {
    const auto count =
        static_cast<uint32_t>(std::min<std::size_t>(jobs.size() - first, kMaxSupportBlocks));
    for (uint32_t i = 0; i < count; ++i)
      queue.results->support_passes[i] = {*jobs[first + i].problem, jobs[first + i].pose};
    run_passes(queue, count, nullptr, &totals[first]);
  }
  return totals;
}

core::Totals sum_support(Queue& queue, const core::SupportProblem& problem,
                         const core::PivotPose* pose) {
  core::Totals totals{};
  queue.results->support_passes[0] = {problem, {}};
  run_passes(queue, 1, pose, &totals);
  return totals;
}

}  // namespace voxreg::cuda
