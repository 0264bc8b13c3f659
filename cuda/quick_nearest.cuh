#pragma once

// A quicker search for the neighbours of a tree's own point, with one warp per query.
//
// An exact rank takes 64 bits, which doubles the cost of every comparison and shuffle. Here a key
// has 32: the squared distance, with its lowest ten bits replaced by the point's address. That
// still tells which points are the k nearest, unless the next one's distance rounds as the k-th's
// does. The search then gives up, and the caller searches with exact ranks.

#include "core/spatial/searches.hpp"
#include "warp.cuh"

namespace voxreg::cuda {

class QuickNearest {
 public:
  /// `query.leaf` must be set, and `k` must be under 32.
  __device__ __forceinline__ QuickNearest(const core::BoxTree& tree, const core::Query& query,
                                          std::uint32_t k)
      : query_(query.position), k_(k), leaf_(query.leaf) {
    best_ = warp_sort(key_in(tree.leaves[query.leaf]));
    kept_leaves_ = 1;
    update_bound();
    if (bound_ == kAddress + 1) bound_ = 0;  // Among duplicates, a tie is all but certain.
    climb(tree, query.leaf);
    succeeded_ = bound_ != 0 && __shfl_sync(kAllLanes, best_, k) >= bound_;
  }

  [[nodiscard]] __device__ bool succeeded() const { return succeeded_; }

  /// The first `k` lanes each get one neighbour. All lanes must call this.
  [[nodiscard]] __device__ core::Vec3f neighbor(const core::BoxTree& tree) const {
    return tree.leaves[__shfl_sync(kAllLanes, leaf_, best_ / kWarp)].position(best_ % kWarp);
  }

 private:
  static constexpr std::uint32_t kAddress = kWarp * kWarp - 1;  ///< A kept leaf, and a place in it.
  static constexpr std::uint32_t kInfinite = 0x7F800000U;

  __device__ std::uint32_t key_in(const core::Leaf& leaf) const {
    return (__float_as_uint(leaf.squared_distance(lane(), query_)) & ~kAddress) |
           (kept_leaves_ * kWarp + lane());
  }

  __device__ void update_bound() {
    bound_ = min((__shfl_sync(kAllLanes, best_, k_ - 1) | kAddress) + 1, kInfinite);
  }

  __device__ __forceinline__ void visit(const core::BoxTree& tree, std::uint32_t leaf) {
    constexpr int kMaxInsertions = 5;  // Beyond this, sorting and merging is quicker.
    const std::uint32_t key = key_in(tree.leaves[leaf]);
    std::uint32_t candidates = __ballot_sync(kAllLanes, key < bound_);
    if (candidates == 0) return;
    if (__popc(candidates) > kMaxInsertions) {
      best_ = warp_merge<kWarp>(min(best_, warp_sort(key, false)));
    } else {
      do {
        const std::uint32_t from = 31 - __clz(candidates);
        const std::uint32_t candidate = __shfl_sync(kAllLanes, key, from);
        const std::uint32_t before = __shfl_up_sync(kAllLanes, best_, 1);
        best_ = min(best_, lane() > 0 ? max(before, candidate) : candidate);
        candidates ^= 1U << from;
      } while (candidates != 0);
    }
    update_bound();
    if (lane() == kept_leaves_) leaf_ = leaf;
    if (++kept_leaves_ == kWarp) bound_ = 0;  // There are no more addresses.
  }

  /// Visits the leaves below `node` that reach the bound, nearest box first.
  template <int Level>
  __device__ __forceinline__ void descend(const core::BoxTree& tree, std::uint32_t node,
                                          std::uint32_t skipped_place = core::kNone) {
    const float distance = tree.levels[Level][node].squared_distance(lane(), query_);
    std::uint32_t ticket = (__float_as_uint(distance) & ~(kWarp - 1)) | lane();
    if (lane() == skipped_place) ticket = core::kNone;
    for (std::uint32_t nearest = warp_min(ticket); nearest < bound_; nearest = warp_min(ticket)) {
      if (nearest == ticket) ticket = core::kNone;
      if constexpr (Level > 0) {
        descend<Level - 1>(tree, node * kWarp + nearest % kWarp);
      } else {
        visit(tree, node * kWarp + nearest % kWarp);
      }
    }
  }

  /// Searches the siblings of `child`, and then those of each of its ancestors.
  template <int Level = 0>
  __device__ __forceinline__ void climb(const core::BoxTree& tree, std::uint32_t child) {
    descend<Level>(tree, child / kWarp, child % kWarp);
    if constexpr (Level + 1 < core::kMaxTreeLevels) {
      if (Level + 1 < tree.level_count) climb<Level + 1>(tree, child / kWarp);
    }
  }

  core::Vec3f query_;
  std::uint32_t k_;
  std::uint32_t leaf_;             ///< Lane i holds the i-th leaf that gave the list a key.
  std::uint32_t kept_leaves_ = 0;  ///< How many have.
  std::uint32_t best_;             ///< Lane i holds the i-th smallest key.
  std::uint32_t bound_;  ///< The first key that is surely beyond the k-th, or 0 to give up.
  bool succeeded_;
};

}  // namespace voxreg::cuda
