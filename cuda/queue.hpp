#pragma once

// The state that the CUDA engine's files share, and their entry points. Each function implements
// the `Engine` function of the same name.

#include "check.hpp"
#include "engine/engine.hpp"

namespace voxreg::cuda {

using std::uint32_t;

constexpr uint32_t kBlock = 256;  ///< Threads per block, unless a kernel sets its own.
constexpr uint32_t kMaxSelectionBlocks = 256;
constexpr uint32_t kMaxSupportBlocks = 512;

/// Pinned host memory that kernels write their small results into, which saves a copy.
struct PinnedResults {
  core::OutcomeCounts tallies[kMaxSelectionBlocks];
  core::SolverState solver;
  core::FloatPose support_poses[kMaxSupportBlocks];
  core::Sums support_sums[kMaxSupportBlocks];
  alignas(16) char fetched[32 << 10];  ///< For a download too small to need the staging buffer.
};

struct Queue {
  detail::Engine& engine;  ///< For memory, and to wait.
  cudaStream_t stream = nullptr;
  uint32_t multiprocessors = 0;
  PinnedResults* results = nullptr;
  detail::Buffer<uint32_t> kept_per_block;  ///< Written by `classify`, read by `emit`.
  uint32_t fused_blocks[2] = {0, 0};  ///< Resident block limits: voxel and nearest-point kernels.
};

void run(Queue& queue, uint32_t count, const detail::Task& task);
core::OutcomeCounts classify(Queue& queue, uint32_t count, const detail::Selection& selection);
void emit(Queue& queue, uint32_t count, const detail::Selection& selection);
void sort(Queue& queue, detail::Buffer<std::uint64_t>& keys, detail::Buffer<uint32_t>& values,
          int bits);
void search(Queue& queue, const core::BoxTree& tree, const detail::Search& job);
core::Totals reduce(Queue& queue, const core::Problem& problem, const core::Pass& pass);
void solve_fused(Queue& queue, const core::Problem& problem, const core::SolverSettings& settings,
                 const detail::FusedLimits& limits, core::SolverState& state);
/// Advances `count` states in device memory by up to `most_passes`, with one block per state. Each
/// has its job in `own_jobs`, in device memory, or if that is null they all have `common_job`.
void solve_batch(Queue& queue, const core::SolverJob& common_job, const core::SolverJob* own_jobs,
                 uint32_t most_passes, core::SolverState* states, uint32_t count);
std::vector<core::Totals> sum_support(Queue& queue, const core::SupportProblem& problem,
                                      const std::vector<core::FloatPose>& poses);

}  // namespace voxreg::cuda
