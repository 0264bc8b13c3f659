#pragma once

// The kinds of neighbour search that a backend runs on a `BoxTree`.

#include "core/math/covariance.hpp"
#include "core/spatial/box_tree.hpp"

namespace voxreg::core {

struct Query {
  Vec3f position;
  uint32_t index;  ///< The point's index in its own cloud.
  uint32_t leaf;   ///< The leaf that holds it, or `kNone` if it is from another cloud.
};

/// The query points of a search.
struct Queries {
  uint32_t count;
  const Point* points = nullptr;  ///< Null to query the tree's own points, in leaf order.
  Vec3f shift{};                  ///< Added to `points` to make them relative to the tree's origin.

  [[nodiscard]] VOXREG_HD Query at(const BoxTree& tree, uint32_t place) const {
    if (points != nullptr) return {points[place].position + shift, place, kNone};
    const Leaf& leaf = tree.leaves[place / kFanOut];
    return {leaf.position(place % kFanOut), leaf.index[place % kFanOut], place / kFanOut};
  }
};

/// Estimates a regularised covariance for each query from its neighbours.
struct CovarianceSearch {
  Queries queries;
  uint32_t k;            ///< At most the tree's size. Unused if `radius_squared` is positive.
  float radius_squared;  ///< If positive, use all points within this radius instead of `k`.
  float falloff;         ///< A point within the radius has the weight exp(-falloff d^2).
  Regularizer regularize;
  Sym3* covariances;
  /// Optional output: each query's total weight. If set, the covariances are not regularised.
  float* weights = nullptr;
};

/// Finds each query's mean distance to its `k` nearest points, excluding the first (itself).
struct MeanDistanceSearch {
  Queries queries;
  uint32_t k;  ///< At most the tree's size.
  float* spacings;

  VOXREG_HD void report(const Query& query, double sum_of_distances) const {
    spacings[query.index] = static_cast<float>(sum_of_distances / larger(k - 1, 1U));
  }
};

/// Tests whether each query has at least `wanted` points within a radius, itself included.
struct CountSearch {
  Queries queries;
  float radius_squared;
  uint32_t wanted;
  float* lacking;  ///< Output per query: 0 if it has enough points, and 1 if not.

  [[nodiscard]] VOXREG_HD NeighborRank bound() const { return rank_of(radius_squared, kNone); }
  VOXREG_HD void report(const Query& query, uint32_t found) const {
    lacking[query.index] = found < wanted ? 1.0F : 0.0F;
  }
};

/// Transforms a point into another cloud's coordinates: rotation * (point - pivot) + shift.
/// Rotating about a pivot inside the cloud keeps floats precise far from the origin.
struct PivotTransform {
  Vec3f pivot;
  Mat3f rotation;
  Vec3f shift;  ///< The pivot's position after the transform.

  [[nodiscard]] VOXREG_HD static PivotTransform unmoved() { return {{}, Mat3f::identity(), {}}; }
  [[nodiscard]] VOXREG_HD Vec3f arm(Vec3f point) const { return rotation * (point - pivot); }
  [[nodiscard]] VOXREG_HD Vec3f operator()(Vec3f point) const { return arm(point) + shift; }
};

/// The `k` nearest points to each query, nearest first.
struct NearestSearch {
  Queries queries;  ///< `points` must be set. `place` transforms them, and `shift` is ignored.
  PivotTransform place;
  uint32_t k;
  float limit_squared;
  bool as_input_indices;  ///< Report the points' tags rather than their indices in the cloud.
  NeighborRank* found;    ///< `k` per query; the index is `kNone` where there is no point.

  /// Converts a rank to the form that is stored in `found`.
  [[nodiscard]] VOXREG_HD NeighborRank reported(const BoxTree& tree, NeighborRank rank) const {
    if (!as_input_indices || index_of(rank) >= tree.size) return rank;
    return rank_of(distance_of(rank), tree.points[index_of(rank)].tag);
  }

  [[nodiscard]] VOXREG_HD NeighborRank bound() const { return rank_of(limit_squared, kNone); }
  [[nodiscard]] VOXREG_HD static bool can_answer(Vec3f query) { return within(query, 3e38F); }
};

}  // namespace voxreg::core
