#pragma once

// Euclidean clustering. A tree search merges neighbouring points in a union-find structure, and
// further tasks then count, sort and label the connected components.

#include "core/cloud/point_input.hpp"
#include "core/spatial/searches.hpp"

namespace voxreg::core {

/// A lock-free union-find (disjoint-set forest) that many threads update at once.
///
/// A parent always has a lower index than its child. So every loop ends, and a set's root is its
/// lowest index whatever the order of the joins. A former parent is still in the same set, so a
/// stale read costs time but gives no wrong answer.
struct UnionFind {
  uint32_t* parents;  ///< `kNone` for a root. Every point starts as a root.

  /// Finds the root, with path splitting. During concurrent joins it may return a former root.
  [[nodiscard]] VOXREG_HD uint32_t root(uint32_t i) const {
    for (uint32_t parent = stale_load(parents + i); parent != kNone;) {
      const uint32_t grandparent = stale_load(parents + parent);
      if (grandparent != kNone) atomic_store(parents + i, grandparent);
      i = parent;
      parent = grandparent;
    }
    return i;
  }

  /// Merges the sets of any two points. It is fastest when both are roots.
  VOXREG_HD void join(uint32_t a, uint32_t b) const {
    while (a != b) {
      const uint32_t later = larger(a, b);
      b = smaller(a, b);
      const uint32_t parent = atomic_compare_exchange(parents + later, kNone, b);
      if (parent == kNone) return;
      a = root(parent);
    }
  }
};

/// Joins each point with the next one in the tree, if that is nearer than the limit. This alone
/// connects most of a dense region. It does not look for roots first, because one thread could then
/// walk the whole chain that the others have made.
struct ChainPoints {
  const Leaf* leaves;
  float limit_squared;
  UnionFind forest;

  VOXREG_HD void operator()(uint32_t place) const {
    const Leaf& leaf = leaves[place / kFanOut];
    const Leaf& next = leaves[(place + 1) / kFanOut];
    const uint32_t i = place % kFanOut;
    const uint32_t j = (place + 1) % kFanOut;
    if (leaf.squared_distance(i, next.position(j)) < limit_squared)
      forest.join(leaf.index[i], next.index[j]);
  }
};

/// Finds, for each box of one level of the tree, whether all its points are in one set.
struct FindWholeBoxes {
  const Leaf* leaves;
  const Node* nodes;  ///< The level below, or null if the leaves are.
  const uint8_t* whole_below;
  UnionFind forest;
  uint8_t* whole;

  VOXREG_HD void operator()(uint32_t box) const {
    const uint32_t* members = nodes != nullptr ? nodes[box].index : leaves[box].index;
    const uint32_t root = forest.root(members[0]);
    bool same = true;
    for (uint32_t i = 0; same && i < kFanOut && members[i] != kNone; ++i) {
      same = (nodes == nullptr || whole_below[box * kFanOut + i] != 0) &&
             forest.root(members[i]) == root;
    }
    whole[box] = same ? 1 : 0;
  }
};

/// Joins each point of the tree with every lower-indexed point that is nearer than the limit.
struct LinkSearch {
  Queries queries;
  float limit_squared;
  UnionFind forest;
  const Node* nodes;     ///< All levels of the tree.
  const uint8_t* whole;  ///< For each of their boxes, from `FindWholeBoxes`.

  [[nodiscard]] VOXREG_HD NeighborRank bound() const { return rank_of(limit_squared, 0); }

  [[nodiscard]] VOXREG_HD bool links(const Query& query, float squared_distance,
                                     uint32_t index) const {
    return squared_distance < limit_squared && index < query.index;
  }
};

/// Lets a `LinkSearch` skip boxes that cannot add a new link.
///
/// A box whose points are already in one set needs only one link, and none if that is the query's
/// set. This keeps dense or duplicate points from costing quadratic time.
struct LinkPruner {
  LinkSearch job;
  Query query;

  VOXREG_HD bool operator()(const Node& node, uint32_t place) const {
    if (node.index[place] >= query.index) return false;
    if (job.whole[(&node - job.nodes) * kFanOut + place] == 0) return true;
    const uint32_t theirs = job.forest.root(node.index[place]);
    const uint32_t ours = job.forest.root(query.index);
    if (theirs == ours) return false;
    if (node.squared_reach(place, query.position) >= job.limit_squared) return true;
    job.forest.join(ours, theirs);
    return false;
  }
};

/// The connected components after all joins, and the range of sizes that count as clusters.
struct Components {
  UnionFind forest;
  uint32_t* others;  ///< Per root: its set's size minus 1. It is -1 before `CountMembers`.
  uint32_t min_size;
  uint32_t max_size;

  [[nodiscard]] VOXREG_HD uint32_t size(uint32_t root) const { return others[root] + 1; }
  [[nodiscard]] VOXREG_HD bool accepts(uint32_t root) const {
    return size(root) >= min_size && size(root) <= max_size;
  }
};

/// Counts each set's points, a run at a time to limit contention on large sets such as the ground.
struct CountMembers {
  static constexpr uint32_t kBatch = 8;

  Components sets;
  uint32_t size;

  VOXREG_HD void operator()(uint32_t batch) const {
    const uint32_t end = smaller((batch + 1) * kBatch, size);
    uint32_t root = sets.forest.root(batch * kBatch);
    uint32_t run = 1;
    for (uint32_t i = batch * kBatch + 1; i < end; ++i, ++run) {
      const uint32_t next = sets.forest.root(i);
      if (next == root) continue;
      atomic_add(sets.others + root, run);
      root = next;
      run = 0;
    }
    atomic_add(sets.others + root, run);
  }
};

/// Scores each point 0 if it is in a cluster, and 1 if not.
struct ScoreMembers {
  Components sets;
  float* scores;

  VOXREG_HD void operator()(uint32_t i) const {
    scores[i] = sets.accepts(sets.forest.root(i)) ? 0.0F : 1.0F;
  }
};

/// A stream compaction that lists the clusters' roots, with keys that sort the largest first.
struct ListClusters {
  Components sets;
  uint64_t* keys;
  uint32_t* roots;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const {
    return sets.forest.parents[i] == kNone && sets.accepts(i) ? kKept : kSkipped;
  }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    keys[rank] = sets.max_size - sets.size(i);
    roots[rank] = i;
  }
};

/// Labels each cluster's root with its position in the sorted list.
struct LabelRoots {
  const uint32_t* roots;
  uint32_t* labels;  ///< One per point, initially `kNone`.

  VOXREG_HD void operator()(uint32_t place) const { labels[roots[place]] = place; }
};

struct LabelMembers {
  UnionFind forest;
  uint32_t* labels;

  VOXREG_HD void operator()(uint32_t i) const {
    const uint32_t root = forest.root(i);
    if (root != i) labels[i] = labels[root];
  }
};

}  // namespace voxreg::core
