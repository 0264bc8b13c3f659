// Sums the terms of support at many poses. Poses and sums are few, so they stay in pinned memory.

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

/// Only about one point in ten leads a patch, and a patch's voxels take many dependent reads. So a
/// block lists its patches, and all its threads share their voxels. With no `poses`, it uses
/// `only`.
__global__ void __launch_bounds__(kBlock)
    sum_support_terms(core::SupportProblem problem, uint32_t blocks_per_pose, core::FloatPose only,
                      const core::FloatPose* poses, core::Sums* block_sums) {
  __shared__ core::FloatPose pose;
  __shared__ core::PlacedPatch listed[kBlock];
  __shared__ int fits[kBlock];  // Floats. Those that are not negative have the order of their bits.
  __shared__ uint32_t count;
  __shared__ float warp_sums[kWarps][kWarp];
  if (threadIdx.x == 0) pose = poses != nullptr ? poses[blockIdx.x / blocks_per_pose] : only;
  core::Sums sums{};
  for (uint32_t first = 0; first < problem.size(); first += blocks_per_pose * kBlock) {
    if (threadIdx.x == 0) count = 0;
    // Leaders come in runs, so neighbouring points go to different blocks.
    const uint32_t i = first + threadIdx.x * blocks_per_pose + blockIdx.x % blocks_per_pose;
    const core::Patch patch = i < problem.size() ? problem.patches.at(i) : core::Patch{};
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

}  // namespace

std::vector<core::Totals> sum_support(Queue& queue, const core::SupportProblem& problem,
                                      const std::vector<core::FloatPose>& poses) {
  PinnedResults& pinned = *queue.results;
  std::vector<core::Totals> totals(poses.size());
  for (std::size_t first = 0; first < poses.size(); first += kMaxSupportBlocks) {
    const auto count =
        static_cast<uint32_t>(std::min<std::size_t>(poses.size() - first, kMaxSupportBlocks));
    const uint32_t blocks_per_pose =
        std::min(kMaxSupportBlocks / count, detail::groups_for(problem.size(), kBlock));
    std::copy_n(&poses[first], count, pinned.support_poses);
    launch(queue, "the support kernel", sum_support_terms, count * blocks_per_pose, kBlock, problem,
           blocks_per_pose, poses[first], count > 1 ? &pinned.support_poses[0] : nullptr,
           &pinned.support_sums[0]);
    check(cudaStreamSynchronize(queue.stream), "cudaStreamSynchronize");
    for (uint32_t block = 0; block < count * blocks_per_pose; ++block)
      totals[first + block / blocks_per_pose] += pinned.support_sums[block];
  }
  return totals;
}

}  // namespace voxreg::cuda
