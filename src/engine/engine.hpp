#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <variant>
#include <vector>

#include <voxreg/detail/interruption.hpp>

#include "core/cloud/centroid_tasks.hpp"
#include "core/cloud/cloud_tasks.hpp"
#include "core/cloud/clusters.hpp"
#include "core/cloud/filter_tasks.hpp"
#include "core/global/votes.hpp"
#include "core/map/map_tasks.hpp"
#include "core/map/map_updates.hpp"
#include "core/map/sightings.hpp"
#include "core/registration/plane_match.hpp"
#include "core/registration/solver.hpp"
#include "core/registration/surface_match.hpp"
#include "core/spatial/tree_tasks.hpp"
#include "engine/buffer.hpp"

namespace voxreg::detail {

/// An element-wise step. The engine calls it once for each index, in parallel and in any order.
using Task = std::variant<
    core::SampleInput, core::ReadQueries, core::CellGroups, core::SumRuns, core::MergeRuns,
    core::SumAttributes, core::HilbertKeys, core::RepeatingKeys, core::FillLeaves,
    core::BoundChildren, core::SumVoxels, core::DeriveGaussians, core::VoxelsAsPoints,
    core::FindVoxels, core::DeriveChanged, core::SubtractVoxels, core::FillHoles, core::CopyVoxels,
    core::SumScores, core::DeriveNormals, core::CopyTags, core::ChainPoints, core::FindWholeBoxes,
    core::CountMembers, core::ScoreMembers, core::LabelRoots, core::LabelMembers,
    core::GroupPatches, core::SumPatches, core::VoxelsAsSurfels, core::CastVotes, core::FindPeaks,
    core::ListMatches, core::MatchPlanes, core::GatherPoints, core::DrawRays, core::CountSightings>;

/// A stream compaction: `classify(i)` picks elements, and `emit(i, rank)` writes the rank-th kept.
using Selection =
    std::variant<core::SampleUsable, core::KeepUsable, core::ListCentroids, core::Patches,
                 core::CreateVoxels, core::UsableVoxels, core::AppendVoxels, core::CopyVoxels,
                 core::KeepScored, core::ListClusters>;

/// The first half of a `Selection`, which `Engine::emit` completes.
struct Count {
  std::uint32_t elements = 0;
  Buffer<std::uint32_t> parts;     ///< What the engine needs to rank each part of the elements.
  std::uint64_t number = 0;        ///< How many counts its stream had before.
  core::OutcomeCounts outcomes{};  ///< Valid after `Engine::await`.

  [[nodiscard]] std::uint32_t kept() const { return outcomes.of[core::kKept]; }
};

/// A neighbour search. The engine traverses a tree once for each query.
using Search = std::variant<core::CovarianceSearch, core::NearestSearch, core::MeanDistanceSearch,
                            core::CountSearch, core::LinkSearch>;

/// A `core::BoxTree` and the buffers that it points into.
struct Tree {
  Buffer<core::Leaf> leaves;
  Buffer<core::Node> nodes;
  core::BoxTree view{};

  /// An optional backend-specific index, such as nanoflann's k-d tree, built on first use.
  mutable std::shared_ptr<const void> other_index;
  mutable std::once_flag other_index_built;
};

/// Limits on the fused solver's launches, in addition to the device's own. Tests lower them.
struct FusedLimits {
  std::uint32_t blocks = core::kNone;
  std::uint32_t passes_per_launch = 1024;
};

/// A pass of support at the pose that a solver ends on, queued before the host knows that pose.
struct FollowingCheck {
  /// Empty for no check. The steps that it queues run beside the solver.
  std::function<core::SupportProblem()> problem;
  core::CheckTotals sums;
};

/// Writes `bytes` of an upload, from `start` on, to `into`. `start` is a multiple of 3,072.
using Maker = std::function<void(void* into, std::size_t start, std::size_t bytes)>;

/// Packs rows of `kRow` bytes, which are `stride` apart, into `bytes`.
template <std::size_t kRow>
void copy_rows(char* into, const char* from, std::ptrdiff_t stride, std::size_t bytes) {
  for (const char* end = into + bytes; into != end; into += kRow, from += stride)
    std::memcpy(into, from, kRow);
}

/// Who should read a caller's memory. Managed memory counts as a device's, because on some machines
/// the CPU must not touch it while a kernel runs.
enum class Residence : std::uint8_t { Pageable, Pinned, Device };

/// A backend's interface: it owns memory and schedules the core's steps, and knows nothing of
/// methods or options. Work runs in order, but asynchronously unless a function returns its result.
/// One thread may use an engine at a time, between `enter` and `leave`.
class Engine {
 public:
  static constexpr int kHost = -1;
  static constexpr std::size_t kMaxFetchedBytes = std::size_t{8} << 20U;
  /// A step over this few elements takes about as long as a launch or a wait. It pays to size its
  /// output by a bound rather than wait for a count, and to run it beside other steps.
  static constexpr std::uint32_t kFewElements = 1U << 18U;
  /// Only this many of the most recent counts can be awaited.
  static constexpr std::uint32_t kMaxOpenCounts = 32;

  FusedLimits fused_limits;

  explicit Engine(std::shared_ptr<MemoryPool> pool) : pool_(std::move(pool)) {}
  virtual ~Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// The CUDA device that holds its memory, or `kHost`.
  [[nodiscard]] virtual int device() const = 0;
  [[nodiscard]] Backend backend() const { return device() == kHost ? Backend::Cpu : Backend::Cuda; }
  /// How many consecutive elements each task should process, when there are `count` in all.
  [[nodiscard]] virtual std::uint32_t batch_size(std::uint32_t count) const = 0;

  virtual void enter() {}
  /// Waits for queued work, even after a failure, and undoes `enter`.
  virtual void leave() noexcept {}
  virtual void wait() {}

  /// Runs `work`, whose steps over `count` elements follow those queued so far. They may overlap
  /// with those queued next, which must not use their results until `join`. `sum_support`, a
  /// `FollowingCheck` and the end of a call all join.
  virtual void beside(std::uint32_t /*count*/, const std::function<void()>& work) { work(); }
  virtual void join() {}

  /// The most engines that `share_out` can run at once.
  [[nodiscard]] virtual std::uint32_t helper_limit() const { return 1; }
  /// Calls `work(helper, i)` for each i below `count`, which is at most `helper_limit()`. Each call
  /// may have a thread and an engine of its own, which shares this one's memory.
  virtual void share_out(std::uint32_t /*count*/,
                         const std::function<void(Engine&, std::uint32_t)>& work) {
    work(*this, 0);
  }

  /// Throws `InvalidArgument` unless the caller's `memory` is accessible and is where `on_device`
  /// says. Also makes later work wait for queued work that may still be writing that memory.
  virtual void check_input_memory(const void* memory, bool on_device, const char* name) = 0;
  [[nodiscard]] virtual Residence residence_of(const void* /*memory*/) const {
    return Residence::Pageable;
  }
  /// Copies from the host. `from` may be reused on return if pageable, or after `wait` if pinned.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Uploads what `make` writes, which saves a copy. It may run on several threads at once.
  virtual void upload_made(void* to, std::size_t bytes, const Maker& make) = 0;
  /// Uploads three adjacent floats from each of `count` records, which are `stride` bytes apart.
  virtual void upload_triples(void* to, const char* from, std::ptrdiff_t stride,
                              std::size_t count) {
    upload_made(to, 12 * count, [=](void* into, std::size_t start, std::size_t bytes) {
      copy_rows<12>(static_cast<char*>(into),
                    from + static_cast<std::ptrdiff_t>(start / 12) * stride, stride, bytes);
    });
  }
  /// Runs `uploads`, and `other` too, which may run on any thread and must not use the engine.
  virtual void upload_beside(const std::function<void()>& uploads,
                             const std::function<void()>& other) {
    uploads();
    other();
  }
  /// Makes up to `kMaxFetchedBytes` of engine memory readable on the host. The returned pointer is
  /// valid until the engine's next use.
  virtual const void* fetch(const void* from, std::size_t bytes) = 0;
  virtual void fill_with_ones(void* memory, std::size_t bytes) = 0;

  virtual void run(std::uint32_t count, const Task& task) = 0;
  /// Queues a count. It must be awaited and emitted on the same side of `beside`.
  virtual Count count_outcomes(std::uint32_t elements, const Selection& selection) = 0;
  /// Fills in the outcomes. This waits for all queued work, unless an earlier `await` has done so
  /// since the count was queued. Several counts can therefore share one wait.
  virtual void await(Count& /*count*/) {}
  Count classify(std::uint32_t elements, const Selection& selection) {
    Count count = count_outcomes(elements, selection);
    await(count);
    return count;
  }
  /// Writes the kept elements. `selection` must keep the same ones as when it was counted.
  virtual void emit(const Count& count, const Selection& selection) = 0;
  /// Stably sorts `values` by the low `bits` of `keys`, which it may overwrite.
  virtual void sort(Buffer<std::uint64_t>& keys, Buffer<std::uint32_t>& values, int bits) = 0;

  /// Runs all the steps in a few launches. Returns false, having done nothing, if it cannot.
  virtual bool build_small_tree(const core::TreeSteps& /*steps*/) { return false; }
  virtual void search(const Tree& tree, const Search& search) = 0;

  /// Sums `core::point_terms` over the source, in a deterministic order.
  virtual core::Totals reduce(const core::Problem& problem, const core::Pass& pass) = 0;
  /// Runs the whole solver loop on the device, and then `check`. Returns false if it cannot.
  virtual bool solve(const core::SolverJob& /*job*/, Reduction /*reduction*/,
                     core::SolverState& /*state*/, FollowingCheck& /*check*/) {
    return false;
  }

  /// Runs one solver per state in parallel, for voxel methods only. There is one job for each
  /// state, or one for all. Returns false, having done nothing, if solving them one by one is the
  /// better choice.
  virtual bool solve_batch(const std::vector<core::SolverJob>& jobs,
                           std::vector<core::SolverState>& states) = 0;

  /// Sums `core::add_check_terms` over the patches of each job, in a deterministic order.
  virtual std::vector<core::CheckTotals> sum_support(const std::vector<core::SupportJob>& jobs) = 0;

  [[nodiscard]] MemoryPool& pool() const { return *pool_; }

  template <typename T>
  [[nodiscard]] Buffer<T> allocate(std::size_t size) const {
    stop_if_interrupted();  // Whatever allocates is ready for an exception.
    return {pool_, size};
  }

  template <typename T>
  Buffer<T> from_host(const T* values, std::size_t size) {
    Buffer<T> buffer = allocate<T>(size);
    if (size > 0) upload(buffer.data(), values, buffer.bytes());
    return buffer;
  }

  /// Downloads an array in parts, and calls `take(first, last)` with each part in host memory.
  template <typename T, typename Take>
  void read(const T* values, std::size_t size, const Take& take) {
    constexpr std::size_t kMax = kMaxFetchedBytes / sizeof(T);
    for (std::size_t done = 0; done < size; done += kMax) {
      stop_if_interrupted();
      const std::size_t count = std::min(kMax, size - done);
      const T* first = static_cast<const T*>(fetch(values + done, count * sizeof(T)));
      take(first, first + count);
    }
  }

  template <typename T>
  std::vector<T> to_host(const T* values, std::size_t size) {
    std::vector<T> copy;
    copy.reserve(size);
    read(values, size,
         [&](const T* first, const T* last) { copy.insert(copy.end(), first, last); });
    return copy;
  }

  /// Downloads `convert(value)` for each value.
  template <typename T, typename Convert>
  auto to_host(const Buffer<T>& buffer, const Convert& convert) {
    std::vector<std::invoke_result_t<Convert, T>> converted(buffer.size());
    auto next = converted.begin();
    read(buffer.data(), buffer.size(),
         [&](const T* first, const T* last) { next = std::transform(first, last, next, convert); });
    return converted;
  }

  template <typename T>
  std::vector<T> to_host(const Buffer<T>& buffer) {
    return to_host(buffer.data(), buffer.size());
  }

 protected:
  [[nodiscard]] const std::shared_ptr<MemoryPool>& shared_pool() const { return pool_; }

 private:
  std::shared_ptr<MemoryPool> pool_;
};

/// The number of groups of size `group` needed for `count` elements: ceil(count / group).
constexpr std::uint32_t groups_for(std::uint32_t count, std::uint32_t group) {
  return count / group + (count % group != 0 ? 1 : 0);
}

}  // namespace voxreg::detail
