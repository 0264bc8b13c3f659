#pragma once

// The neighbours of all 32 points of a leaf at once, with one lane per point.
//
// Those points have nearly the same neighbours, so the warp walks the tree once for them all, and
// each lane sorts in its own registers. That takes half the instructions of `QuickNearest`, but one
// warp runs for longer, so it pays only if there are enough leaves to fill the GPU. As there, a key
// is a squared distance whose lowest bits are an address. A lane gives up if the warp has worked
// for too long, or if its k-th neighbour is nearly as far as the next.

#include "core/spatial/searches.hpp"
#include "warp.cuh"

namespace voxreg::cuda {

/// One warp's shared memory for a `LeafNearest`.
struct LeafScratch {
  static constexpr int kBatch = 8;
  static constexpr std::uint32_t kLeaves = 64;

  alignas(16) float points[3][kWarp];  ///< Of the current leaf.
  std::uint32_t visited[kLeaves];
  std::uint32_t waiting[2 * kBatch][kWarp];  ///< Each lane's keys that are not sorted in yet.
  std::uint32_t tickets[core::kMaxTreeLevels][kWarp];  ///< Of the nodes above the current one.
};

/// `Size` must be above k. An ordinary leaf takes an `effort` of about 160.
template <int Size>
class LeafNearest {
  using Key = std::uint32_t;

 public:
  __device__ __forceinline__ LeafNearest(const core::BoxTree& tree, std::uint32_t leaf,
                                         std::uint32_t k, int effort, LeafScratch& scratch)
      : tree_(tree),
        scratch_(scratch),
        query_(tree.leaves[leaf].position(lane())),
        first_(Size - 1 - static_cast<int>(k)),
        bound_(leaf * kWarp + lane() < tree.size ? kInfinite : 0),
        effort_(effort),
        node_(leaf / kWarp) {
    // Zeros fill the start, so that the k-th key has a place that the compiler knows.
#pragma unroll
    for (int i = 0; i < Size; ++i) best_[i] = i < first_ ? 0 : core::kNone;
    const core::Node& parent = tree.levels[0][node_];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      low_[axis] = parent.low[axis][leaf % kWarp];
      high_[axis] = parent.high[axis][leaf % kWarp];
    }
    open(leaf % kWarp);
    for (; leaf != core::kNone; leaf = next_leaf()) visit(leaf);
    while (__any_sync(kAllLanes, waiting_ > 0)) sort_in();
  }

  [[nodiscard]] __device__ bool succeeded() const {
    return bound_ != 0 && bound_ < kInfinite && best_[Size - 1] >= bound_;
  }

  /// Of this lane's neighbours, if it succeeded.
  [[nodiscard]] __device__ __forceinline__ core::Moments moments() const {
    core::Moments sum{};
#pragma unroll
    for (int i = 0; i < Size - 1; ++i) {
      const std::uint32_t leaf = scratch_.visited[(best_[i] & kAddress) / kWarp];
      if (i >= first_) sum.add(tree_.leaves[leaf].position(best_[i] % kWarp) - query_);
    }
    return sum;
  }

 private:
  static constexpr int kBatch = LeafScratch::kBatch;
  static constexpr Key kAddress = LeafScratch::kLeaves * kWarp - 1;
  static constexpr Key kInfinite = 0x7F800000U;

  __device__ static Key squared(float x, float y, float z) {
    return __float_as_uint(fmaf(z, z, fmaf(y, y, x * x)));
  }

  __device__ static void order(Key& a, Key& b) {
    const Key least = min(a, b);
    b = max(a, b);
    a = least;
  }

  /// Gives each child of the current node, but `skipped`, its distance from the queries' box.
  __device__ __forceinline__ void open(std::uint32_t skipped) {
    const core::Node& node = tree_.levels[level_][node_];
    const auto gap = [&](int axis) {
      return fmaxf(fmaxf(node.low[axis][lane()] - high_[axis], 0.0F),
                   low_[axis] - node.high[axis][lane()]);
    };
    ticket_ = lane() == skipped ? core::kNone : (squared(gap(0), gap(1), gap(2)) & ~31U) | lane();
  }

  /// Goes on with the walk, from the queries' own leaf outwards, to a leaf that some lane needs.
  __device__ __forceinline__ std::uint32_t next_leaf() {
    while (true) {
      const Key nearest = warp_min(ticket_);
      if (__all_sync(kAllLanes, nearest >= bound_)) {
        const std::uint32_t child = node_ % kWarp;
        node_ /= kWarp;
        if (++level_ == tree_.level_count) return core::kNone;
        level_ > highest_ ? open(child) : void(ticket_ = scratch_.tickets[level_][lane()]);
        highest_ = max(highest_, level_);
        continue;
      }
      if (nearest == ticket_) ticket_ = core::kNone;
      const std::uint32_t place = nearest % kWarp;
      const float distance = tree_.levels[level_][node_].squared_distance(place, query_);
      const bool is_spent = --effort_ < 0 || visited_ == LeafScratch::kLeaves;
      if (is_spent && __float_as_uint(distance) < bound_) bound_ = 0;
      if (__all_sync(kAllLanes, __float_as_uint(distance) >= bound_)) continue;
      if (level_ == 0) return node_ * kWarp + place;
      scratch_.tickets[level_--][lane()] = ticket_;
      node_ = node_ * kWarp + place;
      open(core::kNone);
    }
  }

  __device__ __forceinline__ void visit(std::uint32_t index) {
    const core::Vec3f point = tree_.leaves[index].position(lane());
    __syncwarp();
    scratch_.points[0][lane()] = point.x;
    scratch_.points[1][lane()] = point.y;
    scratch_.points[2][lane()] = point.z;
    if (lane() == 0) scratch_.visited[visited_] = index;
    __syncwarp();
    effort_ -= 6;
#pragma unroll 1
    for (std::uint32_t start = 0; start < kWarp; start += kBatch) {
#pragma unroll
      for (std::uint32_t i = 0; i < kBatch; i += 4) {
        const auto four = [&](int axis) {
          return *reinterpret_cast<const float4*>(scratch_.points[axis] + start + i);
        };
        const float4 x = four(0), y = four(1), z = four(2);
        const Key address = visited_ * kWarp + start + i;
        offer({x.x, y.x, z.x}, address);
        offer({x.y, y.y, z.y}, address + 1);
        offer({x.z, y.z, z.z}, address + 2);
        offer({x.w, y.w, z.w}, address + 3);
      }
      // The own leaf is sorted in at once, since it gives the first bound.
      if (__any_sync(kAllLanes, waiting_ > (visited_ > 0 ? kBatch : 0))) sort_in();
    }
    ++visited_;
  }

  __device__ __forceinline__ void offer(core::Vec3f point, Key address) {
    const Key distance = squared(point.x - query_.x, point.y - query_.y, point.z - query_.z);
    if (distance < bound_) scratch_.waiting[waiting_++][lane()] = (distance & ~kAddress) | address;
  }

  /// Sorts up to a batch of the waiting keys by Batcher's network, and merges them with the best.
  __device__ __forceinline__ void sort_in() {
    constexpr char kNetwork[] = "01234567021346571256041526372435123456";
    Key batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      batch[i] = i < waiting_ ? scratch_.waiting[waiting_ - 1 - i][lane()] : core::kNone;
    waiting_ = max(waiting_ - kBatch, 0);
    effort_ -= 3;
#pragma unroll
    for (int i = 0; i < 38; i += 2) order(batch[kNetwork[i] - '0'], batch[kNetwork[i + 1] - '0']);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) best_[Size - 1 - i] = min(best_[Size - 1 - i], batch[i]);
      // A bitonic merge, with the places counted from the end.
#pragma unroll
    for (int step = 32; step > 0; step /= 2) {
#pragma unroll
      for (int i = 0; i < Size; ++i) {
        if ((i & step) == 0 && i + step < Size)
          order(best_[Size - 1 - i - step], best_[Size - 1 - i]);
      }
    }
    // One step beyond the k-th key covers the rounding by which exact distances may differ.
    bound_ = min(bound_, (min(best_[Size - 2], kInfinite) | kAddress) + kAddress + 2);
    if (best_[Size - 2] <= kAddress) bound_ = 0;  // Among duplicates, a tie is all but certain.
  }

  const core::BoxTree& tree_;
  LeafScratch& scratch_;
  core::Vec3f query_;
  float low_[3], high_[3];  ///< The queries' box.
  Key best_[Size];
  int first_;
  Key bound_;  ///< The first key that is surely beyond the k-th, or 0 to give up.
  int waiting_ = 0;
  std::uint32_t visited_ = 0;
  int effort_;  ///< What is left.

  std::uint32_t node_;
  int level_ = 0;
  int highest_ = 0;
  Key ticket_;  ///< This lane's child of the current node, or `kNone` once it is dealt with.
};

}  // namespace voxreg::cuda
