#pragma once

// Euclidean clustering: a walk of the tree joins near points in a forest, and a few tasks then
// measure, order and label its trees.

#include "core/cloud/point_input.hpp"
#include "core/spatial/searches.hpp"

namespace voxreg::core {

/// Disjoint sets that many threads join at once, without locks.
///
/// A parent is always earlier than its child, so every loop ends, and a set's root is its earliest
/// point whatever the order of the joins. Any value that a parent ever had is still in the set, so
/// a stale read costs time only.
struct UnionFind {
  uint32_t* parents;  ///< `kNone` for a root, as all are at first.

  /// Shortens the path on its way. While others join, this may be a former root.
  [[nodiscard]] VOXREG_HD uint32_t root(uint32_t i) const {
    for (uint32_t parent = stale_load(parents + i); parent != kNone;) {
      const uint32_t grandparent = stale_load(parents + parent);
      if (grandparent != kNone) atomic_store(parents + i, grandparent);
      i = parent;
      parent = grandparent;
    }
    return i;
  }

  /// Right for any two points, and quick for roots.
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

/// Joins each of a tree's own points to the earlier ones that are nearer than a limit.
struct LinkSearch {
  Queries queries;
  float limit_squared;
  UnionFind forest;

  [[nodiscard]] VOXREG_HD NeighborRank bound() const { return rank_of(limit_squared, 0); }

  [[nodiscard]] VOXREG_HD bool links(const Query& query, float squared_distance,
                                     uint32_t index) const {
    return squared_distance < limit_squared && index < query.index;
  }
};

/// Keeps a `LinkSearch` out of boxes that can tell it nothing new.
///
/// The points of a box with a diagonal under the limit all end up in one set, each by joining the
/// box's earliest point here. So that point stands for the box, and dense or repeated points do not
/// cost quadratic time.
struct LinkPruner {
  LinkSearch job;
  Query query;

  VOXREG_HD bool operator()(const Node& node, uint32_t place) const {
    if (node.index[place] >= query.index) return false;
    if (node.squared_diagonal(place) >= job.limit_squared) return true;
    const uint32_t theirs = job.forest.root(node.index[place]);
    const uint32_t ours = job.forest.root(query.index);
    if (theirs == ours) return false;
    if (node.squared_reach(place, query.position) >= job.limit_squared) return true;
    job.forest.join(ours, theirs);
    return false;
  }
};

/// A finished forest, and which of its sets count as clusters.
struct Components {
  UnionFind forest;
  uint32_t* others;  ///< Per root: its set's size less one. All ones before `CountMembers`.
  uint32_t min_size;
  uint32_t max_size;

  [[nodiscard]] VOXREG_HD uint32_t size(uint32_t root) const { return others[root] + 1; }
  [[nodiscard]] VOXREG_HD bool accepts(uint32_t root) const {
    return size(root) >= min_size && size(root) <= max_size;
  }
};

/// Adds runs of points at once, since most of a scan would otherwise queue for the ground's count.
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

/// A selection: lists the clusters' roots, with keys that sort the largest first.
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

/// Labels the sorted roots with their places.
struct LabelRoots {
  const uint32_t* roots;
  uint32_t* labels;  ///< Per point, and all ones before.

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
