// Sums the terms of support at many poses. Poses and sums are few, so they stay in pinned memory.

#include "block_sum.cuh"
#include "launch.cuh"

namespace voxreg::cuda {

namespace {

__global__ void __launch_bounds__(kBlock)
    sum_support_terms(core::SupportProblem problem, uint32_t blocks_per_pose,
                      const core::FloatPose* poses, core::Sums* block_sums) {
  __shared__ core::FloatPose pose;
  __shared__ float warp_sums[kWarps][kWarp];
  if (threadIdx.x == 0) pose = poses[blockIdx.x / blocks_per_pose];
  __syncthreads();
  core::Sums sums{};
  for (uint32_t i = blockIdx.x % blocks_per_pose * kBlock + threadIdx.x; i < problem.size();
       i += blocks_per_pose * kBlock) {
    core::add_support_terms(sums, problem, pose, i);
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
           blocks_per_pose, &pinned.support_poses[0], &pinned.support_sums[0]);
    check(cudaStreamSynchronize(queue.stream), "cudaStreamSynchronize");
    for (uint32_t block = 0; block < count * blocks_per_pose; ++block)
      totals[first + block / blocks_per_pose] += pinned.support_sums[block];
  }
  return totals;
}

}  // namespace voxreg::cuda
