#pragma once

// Walks a box tree with one warp per query and one lane per box or point.

#include "core/spatial/searches.hpp"
#include "quick_nearest.cuh"

namespace voxreg::cuda {

using core::NeighborRank;
using std::uint32_t;

template <int Level, typename Visitor, typename Gate>
__device__ __forceinline__ void walk_node(const core::BoxTree& tree, uint32_t node,
                                          core::Vec3f query, Visitor& visitor, uint32_t skipped,
                                          const Gate& gate) {
  const core::Node& boxes = tree.levels[Level][node];
  const float distance = boxes.squared_distance(lane(), query);
  NeighborRank rank = core::rank_of(distance, boxes.index[lane()]);
  if (Level == 0 && node * kWarp + lane() == skipped) rank = core::kWorstRank;
  if (rank < visitor.bound && !gate(boxes, lane())) rank = core::kWorstRank;
  // The visiting order may be approximate, so the distance's lowest bits carry the lane number.
  const uint32_t ticket = (__float_as_uint(distance) & ~(kWarp - 1)) | lane();
  while (true) {
    const uint32_t nearest = warp_min(rank < visitor.bound ? ticket : core::kNone);
    if (nearest == core::kNone) return;
    if (nearest == ticket) rank = core::kWorstRank;
    const uint32_t child = node * kWarp + nearest % kWarp;
    if constexpr (Level > 0) {
      walk_node<Level - 1>(tree, child, query, visitor, skipped, gate);
    } else {
      visitor.visit(tree.leaves[child], query);
    }
  }
}

/// Calls `visitor.visit(leaf, query)`, nearest box first, for each leaf that could hold a point
/// with a rank below `visitor.bound`. The visitor may lower its bound, equally in all lanes. The
/// leaf `skipped` and any box that `gate` rejects are not visited.
template <int Level = 0, typename Visitor, typename Gate = core::EnterEveryBox>
__device__ __forceinline__ void walk(const core::BoxTree& tree, core::Vec3f query, Visitor& visitor,
                                     uint32_t skipped = core::kNone, const Gate& gate = {}) {
  if (tree.level_count == Level + 1) {
    walk_node<Level>(tree, 0, query, visitor, skipped, gate);
  } else if constexpr (Level + 1 < core::kMaxTreeLevels) {
    walk<Level + 1>(tree, query, visitor, skipped, gate);
  }
}

__device__ inline NeighborRank rank_in(const core::Leaf& leaf, core::Vec3f query) {
  return core::rank_of(leaf.squared_distance(lane(), query), leaf.index[lane()]);
}

/// A visitor that finds the nearest point. After the traversal, `bound` is that point's rank.
struct NearestOne {
  NeighborRank bound;

  __device__ void visit(const core::Leaf& leaf, core::Vec3f query) {
    const NeighborRank rank = rank_in(leaf, query);
    const auto bits = static_cast<uint32_t>(rank >> 32U);
    const uint32_t least = warp_min(bits);
    const uint32_t index = warp_min(bits == least ? core::index_of(rank) : core::kNone);
    bound = core::smaller(bound, NeighborRank{least} << 32U | index);
  }
};

/// A visitor that finds the `k` <= 32 nearest points with rank >= `first`, one per lane, nearest
/// first. A larger search takes several rounds, each starting after the previous round's last rank.
struct NearestFew {
  NeighborRank bound;
  NeighborRank best;
  NeighborRank first;
  uint32_t k;

  __device__ NearestFew(uint32_t count, NeighborRank from, NeighborRank limit)
      : bound(limit), best(limit), first(from), k(count) {}

  /// Initialises the list from a whole leaf. Valid only in the first round of an unbounded search.
  __device__ void seed(const core::Leaf& leaf, core::Vec3f query) {
    best = warp_sort(rank_in(leaf, query));
    bound = __shfl_sync(kAllLanes, best, k - 1);
  }

  __device__ void visit(const core::Leaf& leaf, core::Vec3f query) {
    constexpr int kMaxInsertions = 12;  // Beyond this, sorting and merging is quicker.
    const NeighborRank rank = rank_in(leaf, query);
    const bool wanted = rank < bound && rank >= first;
    uint32_t candidates = __ballot_sync(kAllLanes, wanted);
    if (candidates == 0) return;
    if (__popc(candidates) > kMaxInsertions) {
      const NeighborRank descending = warp_sort(wanted ? rank : core::kWorstRank, false);
      best = warp_merge<32>(core::smaller(best, descending));
    } else {
      for (; candidates != 0; candidates &= candidates - 1) {
        const NeighborRank candidate = __shfl_sync(kAllLanes, rank, __ffs(candidates) - 1);
        const NeighborRank before = __shfl_up_sync(kAllLanes, best, 1);
        if (candidate < best) best = lane() > 0 && candidate < before ? before : candidate;
      }
    }
    bound = __shfl_sync(kAllLanes, best, k - 1);
  }
};

/// Calls `use(position)` for each of the `k` points nearest to `query`, in the lane that holds it.
template <typename Use>
__device__ __forceinline__ void for_each_nearest(const core::BoxTree& tree,
                                                 const core::Query& query, uint32_t k,
                                                 const Use& use) {
  if (k < kWarp && query.leaf != core::kNone) {
    const QuickNearest quick(tree, query, k);
    if (quick.succeeded()) {
      const core::Vec3f position = quick.neighbor(tree);
      if (lane() < k) use(position);
      return;
    }
  }
  NeighborRank first = 0;
  for (uint32_t done = 0; done < k; done += kWarp) {
    NearestFew nearest(min(k - done, kWarp), first, core::kNoBound);
    const uint32_t seeded = done == 0 ? query.leaf : core::kNone;
    if (seeded != core::kNone) nearest.seed(tree.leaves[seeded], query.position);
    walk(tree, query.position, nearest, seeded);
    const uint32_t index = core::index_of(nearest.best);
    if (lane() < nearest.k && index < tree.size) use(tree.points[index].position);
    first = nearest.bound + 1;
  }
}

/// Answers query `i` of a search for one neighbour.
__device__ __forceinline__ void find_nearest_one(const core::BoxTree& tree,
                                                 const core::NearestSearch& job, uint32_t i) {
  const core::Vec3f query = job.place(job.queries.points[i].position);
  NearestOne nearest{job.bound()};
  if (core::NearestSearch::can_answer(query)) walk(tree, query, nearest);
  if (lane() == 0) job.found[i] = job.reported(tree, nearest.bound);
}

}  // namespace voxreg::cuda
