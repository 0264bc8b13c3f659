#pragma once

// The questions that a backend answers from a `BoxTree`.

#include "core/math/covariance.hpp"
#include "core/spatial/box_tree.hpp"

namespace voxreg::core {

struct Query {
  Vec3f position;
  uint32_t index;  ///< In its own cloud.
  uint32_t leaf;   ///< The leaf that holds it, or `kNone` if it is from another cloud.
};

/// The points whose surroundings are wanted.
struct Queries {
  uint32_t count;
  const Point* points = nullptr;  ///< Null for the tree's own, which are taken in the tree's order.
  Vec3f shift{};                  ///< From their origin to the tree's.

  [[nodiscard]] VOXREG_HD Query at(const BoxTree& tree, uint32_t place) const {
    if (points != nullptr) return {points[place].position + shift, place, kNone};
    const Leaf& leaf = tree.leaves[place / kFanOut];
    return {leaf.position(place % kFanOut), leaf.index[place % kFanOut], place / kFanOut};
  }
};

/// Each query's regularised covariance, from its neighbours.
struct CovarianceSearch {
  Queries queries;
  uint32_t k;            ///< At most the tree's size. Unused if `radius_squared` is positive.
  float radius_squared;  ///< Use all the points this near instead.
  float falloff;         ///< Their weight is exp(-falloff d^2).
  Regularizer regularize;
  Sym3* covariances;
  /// If not null, gets each query's summed weight, and the covariances are left unregularised.
  float* weights = nullptr;
};

/// Each query's mean distance to its `k` nearest points but the first, which is itself.
struct MeanDistanceSearch {
  Queries queries;
  uint32_t k;  ///< At most the tree's size.
  float* spacings;

  VOXREG_HD void report(const Query& query, double sum_of_distances) const {
    spacings[query.index] = static_cast<float>(sum_of_distances / larger(k - 1, 1U));
  }
};

/// Whether each query has `wanted` points within a radius, itself included.
struct CountSearch {
  Queries queries;
  float radius_squared;
  uint32_t wanted;
  float* lacking;  ///< 0 if it has, and 1 if not.

  [[nodiscard]] VOXREG_HD NeighborRank bound() const { return rank_of(radius_squared, kNone); }
  VOXREG_HD void report(const Query& query, uint32_t found) const {
    lacking[query.index] = found < wanted ? 1.0F : 0.0F;
  }
};

/// Places a cloud's points in another cloud's coordinates. Turning about a pivot inside the cloud
/// keeps floats precise far from the origin.
struct PivotTransform {
  Vec3f pivot;
  Mat3f rotation;
  Vec3f shift;  ///< Where the pivot goes.

  [[nodiscard]] VOXREG_HD static PivotTransform unmoved() { return {{}, Mat3f::identity(), {}}; }
  [[nodiscard]] VOXREG_HD Vec3f arm(Vec3f point) const { return rotation * (point - pivot); }
  [[nodiscard]] VOXREG_HD Vec3f operator()(Vec3f point) const { return arm(point) + shift; }
};

/// The `k` nearest points to each query, nearest first.
struct NearestSearch {
  Queries queries;  ///< Never the tree's own, and moved by `place` alone.
  PivotTransform place;
  uint32_t k;
  float limit_squared;
  bool as_input_indices;  ///< Report the points' tags rather than their places in the cloud.
  NeighborRank* found;    ///< `k` per query; the index is `kNone` where there is no point.

  /// What `found` gets for a point of `tree`.
  [[nodiscard]] VOXREG_HD NeighborRank reported(const BoxTree& tree, NeighborRank rank) const {
    if (!as_input_indices || index_of(rank) >= tree.size) return rank;
    return rank_of(distance_of(rank), tree.points[index_of(rank)].tag);
  }

  [[nodiscard]] VOXREG_HD NeighborRank bound() const { return rank_of(limit_squared, kNone); }
  [[nodiscard]] VOXREG_HD static bool can_answer(Vec3f query) { return within(query, 3e38F); }
};

}  // namespace voxreg::core
