#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/cloud/centroid_tasks.hpp"
#include "core/cloud/cloud_tasks.hpp"
#include "core/cloud/clusters.hpp"
#include "core/cloud/filter_tasks.hpp"
#include "core/map/map_tasks.hpp"
#include "core/map/map_updates.hpp"
#include "core/registration/solver.hpp"
#include "core/spatial/tree_tasks.hpp"
#include "engine/buffer.hpp"

namespace voxreg::detail {

/// Called once for each index, in any order and in parallel.
using Task =
    std::variant<core::SampleInput, core::ReadQueries, core::CellGroups, core::SumCentroids,
                 core::SumAttributes, core::FinishCentroids, core::HilbertKeys, core::FillLeaves,
                 core::BoundChildren, core::SumVoxels, core::DeriveGaussians, core::VoxelsAsPoints,
                 core::FindVoxels, core::MergeVoxels, core::CopyVoxels, core::SumScores,
                 core::DeriveNormals, core::CopyTags, core::CountMembers, core::ScoreMembers,
                 core::LabelRoots, core::LabelMembers>;

/// Has `classify(i)`, and `emit(i, rank)` for those that it keeps, ranked in index order.
using Selection = std::variant<core::SampleUsable, core::KeepUsable, core::Centroids,
                               core::CreateVoxels, core::UsableVoxels, core::AppendVoxels,
                               core::CopyVoxels, core::KeepScored, core::ListClusters>;

/// Answered by walking a tree, once for each query.
using Search = std::variant<core::CovarianceSearch, core::NearestSearch, core::MeanDistanceSearch,
                            core::CountSearch, core::LinkSearch>;

/// A `core::BoxTree` with its memory.
struct Tree {
  Buffer<core::Leaf> leaves;
  Buffer<core::Node> nodes;
  core::BoxTree view{};

  /// An index of a backend's own, which it builds on first use.
  mutable std::shared_ptr<const void> other_index;
  mutable std::once_flag other_index_built;
};

/// Bounds on the fused solver's launches, on top of the device's own. Tests lower them.
struct FusedLimits {
  std::uint32_t blocks = core::kNone;
  std::uint32_t passes_per_launch = 1024;
};

/// A backend: memory, and ways to schedule the core. It knows nothing of methods or options.
/// Work is queued in order and may be unfinished on return, except where a result is returned.
/// One thread uses it at a time, between `enter` and `leave`.
class Engine {
 public:
  static constexpr int kHost = -1;
  static constexpr std::size_t kMaxFetchedBytes = std::size_t{8} << 20U;

  FusedLimits fused_limits;

  explicit Engine(std::unique_ptr<MemorySource> memory)
      : pool_(std::make_shared<MemoryPool>(std::move(memory))) {}
  virtual ~Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// The CUDA device that holds its memory, or `kHost`.
  [[nodiscard]] virtual int device() const = 0;
  [[nodiscard]] Backend backend() const { return device() == kHost ? Backend::Cpu : Backend::Cuda; }
  /// How many neighbouring elements one task should take, of `count` in all.
  [[nodiscard]] virtual std::uint32_t batch_size(std::uint32_t count) const = 0;

  virtual void enter() {}
  /// Waits for queued work, even after a failure, and undoes `enter`.
  virtual void leave() noexcept {}
  virtual void wait() {}

  /// Throws `InvalidArgument` unless the caller's `memory` is where it is said to be, and can be
  /// used. Orders later work after whatever may be writing it.
  virtual void check_input_memory(const void* memory, bool on_device, const char* name) = 0;
  /// Pageable memory may be reused on return; pinned memory only after `wait`.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Up to `kMaxFetchedBytes` of the engine's memory where the host can read them, until the
  /// engine's next use.
  virtual const void* fetch(const void* from, std::size_t bytes) = 0;
  virtual void fill_with_ones(void* memory, std::size_t bytes) = 0;

  virtual void run(std::uint32_t count, const Task& task) = 0;
  virtual core::OutcomeCounts classify(std::uint32_t count, const Selection& selection) = 0;
  /// Follows the `classify` of the same elements, with no other in between.
  virtual void emit(std::uint32_t count, const Selection& selection) = 0;
  /// Stably sorts `values` by the low `bits` of `keys`, which it may overwrite.
  virtual void sort(Buffer<std::uint64_t>& keys, Buffer<std::uint32_t>& values, int bits) = 0;

  virtual void search(const Tree& tree, const Search& search) = 0;

  /// Sums `core::point_terms` over the source, in an order that never changes.
  virtual core::Totals reduce(const core::Problem& problem, const core::Pass& pass) = 0;
  /// Runs the solver to its end without the host, if it can; returns whether it did.
  virtual bool solve_fused(const core::Problem& /*problem*/,
                           const core::SolverSettings& /*settings*/, core::SolverState& /*state*/) {
    return false;
  }

  /// Runs a solver for each state, side by side, if that pays; returns whether it did. Voxel
  /// methods only.
  virtual bool solve_batch(const core::Problem& problem, const core::SolverSettings& settings,
                           std::vector<core::SolverState>& states) = 0;

  [[nodiscard]] MemoryPool& pool() const { return *pool_; }

  template <typename T>
  [[nodiscard]] Buffer<T> allocate(std::size_t size) const {
    return {pool_, size};
  }

  template <typename T>
  Buffer<T> from_host(const T* values, std::size_t size) {
    Buffer<T> buffer = allocate<T>(size);
    if (size > 0) upload(buffer.data(), values, buffer.bytes());
    return buffer;
  }

  /// Calls `take(first, last)` with each part of an array in turn, in host memory.
  template <typename T, typename Take>
  void read(const T* values, std::size_t size, const Take& take) {
    constexpr std::size_t kMax = kMaxFetchedBytes / sizeof(T);
    for (std::size_t done = 0; done < size; done += kMax) {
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

 private:
  std::shared_ptr<MemoryPool> pool_;
};

/// How many groups of `group` it takes to hold `count`.
constexpr std::uint32_t groups_for(std::uint32_t count, std::uint32_t group) {
  return count / group + (count % group != 0 ? 1 : 0);
}

}  // namespace voxreg::detail
