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

struct SupportPass {
  core::SupportProblem problem;
  core::PivotPose pose;
};

/// Pinned host memory that kernels write their small results into, which saves a copy.
struct PinnedResults {
  core::OutcomeCounts tallies[detail::Engine::kMaxOpenCounts][kMaxSelectionBlocks];
  core::SolverState solver;
  /// Of a `ThrustLoop`: its iterations so far, or `kNone` once `solver` holds its last state.
  volatile uint32_t progress;
  alignas(16) SupportPass support_passes[kMaxSupportBlocks];
  core::CheckSums support_sums[kMaxSupportBlocks];
  alignas(16) char fetched[32 << 10];  ///< For a download too small to need the staging buffer.
};

struct Queue {
  detail::Engine& engine;  ///< For memory, and to wait.
  cudaStream_t stream = nullptr;
  uint32_t multiprocessors = 0;
  bool launches_early = false;  ///< From `can_launch_early`.
  PinnedResults* results = nullptr;
  std::uint64_t queued_counts = 0;
  std::uint64_t finished_counts = 0;  ///< Of those, the ones that `await` has waited for.
  /// Lets short kernels overtake the waiting blocks of a long one on the side stream.
  bool is_urgent = false;
  int urgent_priority = 0;
};

std::unique_ptr<detail::MemorySource> make_device_memory(int device);

/// Whether a kernel may start before the previous one has finished. See `launch`.
bool can_launch_early();

/// Copies between device memory and pinned memory. Both addresses are aligned to 16 bytes.
void copy_by_kernel(const Queue& queue, void* to, const void* from, std::size_t bytes);
void fill_with_ones(const Queue& queue, void* memory, std::size_t bytes);
void run(Queue& queue, uint32_t count, const detail::Task& task);
detail::Count count_outcomes(Queue& queue, uint32_t elements, const detail::Selection& selection);
void await(Queue& queue, detail::Count& count);
void emit(Queue& queue, const detail::Count& count, const detail::Selection& selection);
void sort(Queue& queue, detail::Buffer<std::uint64_t>& keys, detail::Buffer<uint32_t>& values,
          int bits);
bool build_small_tree(Queue& queue, const core::TreeSteps& steps);
void search(Queue& queue, const core::BoxTree& tree, const detail::Search& job);
core::Totals reduce(Queue& queue, const core::Problem& problem, const core::Pass& pass);
/// Queues one launch of the fused solver. It leaves its state in the pinned results, and its pose
/// at `pose`, in device memory. Both forms return false if the GPU cannot hold the launch.
bool solve_fused(Queue& queue, const core::SolverJob& job, const detail::FusedLimits& limits,
                 std::uint64_t* scratch, const core::SolverState& state, core::PivotPose* pose);
/// The same for `count` states in device memory, which share the multiprocessors.
bool solve_fused(Queue& queue, const core::SolverJob& job, const detail::FusedLimits& limits,
                 std::uint64_t* scratch, core::SolverState* states, uint32_t count);
/// How many words of scratch that needs.
inline uint32_t fused_scratch(const Queue& queue) {
  return 2 * core::Sums::kSize * queue.multiprocessors;
}
/// Advances `count` states in device memory by up to `most_passes`, with one block per state. Each
/// has its job in `own_jobs`, in device memory, or if that is null they all have `common_job`.
void solve_batch(Queue& queue, const core::SolverJob& common_job, const core::SolverJob* own_jobs,
                 uint32_t most_passes, core::SolverState* states, uint32_t count);
/// Both forms wait for the stream.
std::vector<core::CheckTotals> sum_support(Queue& queue, const std::vector<core::SupportJob>& jobs);
/// Sums support at a pose that queued work will leave in device memory.
core::CheckTotals sum_support(Queue& queue, const core::SupportProblem& problem,
                              const core::PivotPose* pose);

}  // namespace voxreg::cuda
