#pragma once

// The questions that a backend answers from a `BoxTree`.

#include "core/box_tree.hpp"
#include "core/covariance.hpp"

namespace voxreg::core {

/// Every point's regularised covariance, from its neighbours.
struct CovarianceSearch {
  uint32_t k;            ///< At most the tree's size. Unused if `radius_squared` is positive.
  float radius_squared;  ///< Use all the points this near instead.
  float falloff;         ///< Their weight is exp(-falloff d^2).
  Regularizer regularize;
  Sym3* covariances;
};

/// Places a cloud's points in another cloud's coordinates. Turning about a pivot inside the cloud
/// keeps floats precise far from the origin.
struct Placement {
  Vec3f pivot;
  Mat3f rotation;
  Vec3f shift;  ///< Where the pivot goes.

  [[nodiscard]] VOXREG_HD static Placement unmoved() { return {{}, Mat3f::identity(), {}}; }
  [[nodiscard]] VOXREG_HD Vec3f arm(Vec3f point) const { return rotation * (point - pivot); }
  [[nodiscard]] VOXREG_HD Vec3f operator()(Vec3f point) const { return arm(point) + shift; }
};

/// The `k` nearest points to each query, nearest first.
struct NearestSearch {
  const Point* queries;
  uint32_t count;
  Placement place;
  uint32_t k;
  float limit_squared;
  bool as_input_indices;  ///< Report the points' tags rather than their places in the cloud.
  Rank* found;            ///< `k` per query; the index is `kNone` where there is no point.

  /// What `found` gets for a point of `tree`.
  [[nodiscard]] VOXREG_HD Rank reported(const BoxTree& tree, Rank rank) const {
    if (!as_input_indices || index_of(rank) >= tree.size) return rank;
    return rank_of(distance_of(rank), tree.points[index_of(rank)].tag);
  }

  [[nodiscard]] VOXREG_HD Rank bound() const { return rank_of(limit_squared, kNone); }
  [[nodiscard]] VOXREG_HD static bool can_answer(Vec3f query) { return within(query, 3e38F); }
};

}  // namespace voxreg::core
