// Sums the terms of support at many poses. The sums are few, so they go straight to pinned memory.

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

constexpr uint32_t kListedPerBlock = 48;

/// A patch's voxels take many dependent reads. So a block lists its patches, and all its threads
/// share their voxels. With no `passes` it uses `only`, at `solved` if that is set.
__global__ void __launch_bounds__(kBlock)
    sum_support_terms(const VOXREG_GRID_CONSTANT SupportPass only, const core::PivotPose* solved,
                      const SupportPass* passes, uint32_t blocks_per_pose,
                      core::CheckSums* block_sums) {
  follow_earlier_kernels();
  __shared__ SupportPass pass;
  __shared__ core::FloatPose pose;
  __shared__ core::PlacedPatch listed[kBlock];
  __shared__ int fits[kBlock];  // Floats. Those that are not negative have the order of their bits.
  __shared__ uint32_t partners[kBlock];
  __shared__ uint32_t count;
  __shared__ float warp_sums[3][kWarps][kWarp];
  copy_in_block(pass, passes != nullptr ? passes[blockIdx.x / blocks_per_pose] : only);
  __syncthreads();
  const core::SupportProblem& problem = pass.problem;
  if (threadIdx.x == 0) pose = problem.float_pose(solved != nullptr ? *solved : pass.pose);
  // A short problem leaves blocks idle, so that its sums do not depend on the others' sizes.
  const uint32_t blocks =
      min(blocks_per_pose, (problem.size + kListedPerBlock - 1) / kListedPerBlock);
  const uint32_t block = blockIdx.x % blocks_per_pose;
  core::CheckSums sums{};
  for (uint32_t first = 0; first < problem.size && block < blocks; first += blocks * kBlock) {
    if (threadIdx.x == 0) count = 0;
    // Only the start of the list is in use, so neighbouring patches go to different blocks.
    const uint32_t i = first + threadIdx.x * blocks + block;
    const core::Patch patch = i < problem.size ? problem.patches[i] : core::Patch{};
    __syncthreads();
    core::PlacedPatch placed{};
    uint32_t slot = core::kNone;
    if (patch.weight > 0 && core::place(problem, pose, patch, placed)) {
      slot = atomicAdd(&count, 1);
      listed[slot] = placed;
      fits[slot] = __float_as_int(core::kNotNear);
      partners[slot] = core::kNone;
    }
    __syncthreads();
    const uint32_t patches = count;
    for (uint32_t job = threadIdx.x; job < patches * core::kVoxelsAround; job += kBlock) {
      const uint32_t which = job % patches;
      const core::Comparison best = core::compared(
          problem, listed[which], job / patches,
          {__int_as_float(atomicOr(&fits[which], 0)), atomicOr(&partners[which], 0)});
      if (best.fit >= 0) atomicMax(&fits[which], __float_as_int(std::fabs(best.fit)));
      if (best.partner != core::kNone) atomicMin(&partners[which], best.partner);
    }
    __syncthreads();
    if (patch.weight > 0) {
      core::add_check_terms(sums, problem, pose, patch, placed,
                            slot == core::kNone
                                ? core::Comparison{}
                                : core::Comparison{__int_as_float(fits[slot]), partners[slot]});
    }
  }
  const float support = sum_over_warps(warp_sum_each(sums.support.values), warp_sums[0]);
  const float gaps = sum_over_warps(warp_sum_each(sums.gaps.values), warp_sums[1]);
  const float excess = sum_over_warps(warp_sum_each(sums.excess.values), warp_sums[2]);
  if (threadIdx.x >= kWarp) return;
  core::CheckSums& total = block_sums[blockIdx.x];
  total.support.values[threadIdx.x] = support;
  total.gaps.values[threadIdx.x] = gaps;
  total.excess.values[threadIdx.x] = excess;
}

/// Runs the first `count` passes in pinned memory, and adds their sums to `totals`.
void run_passes(Queue& queue, uint32_t count, const core::PivotPose* solved,
                core::CheckTotals* totals) {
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

std::vector<core::CheckTotals> sum_support(Queue& queue,
                                           const std::vector<core::SupportJob>& jobs) {
  std::vector<core::CheckTotals> totals(jobs.size());
  for (std::size_t first = 0; first < jobs.size(); first += kMaxSupportBlocks) {
    const auto count =
        static_cast<uint32_t>(std::min<std::size_t>(jobs.size() - first, kMaxSupportBlocks));
    for (uint32_t i = 0; i < count; ++i)
      queue.results->support_passes[i] = {*jobs[first + i].problem, jobs[first + i].pose};
    run_passes(queue, count, nullptr, &totals[first]);
  }
  return totals;
}

core::CheckTotals sum_support(Queue& queue, const core::SupportProblem& problem,
                              const core::PivotPose* pose) {
  core::CheckTotals totals{};
  queue.results->support_passes[0] = {problem, {}};
  run_passes(queue, 1, pose, &totals);
  return totals;
}

}  // namespace voxreg::cuda
