#pragma once

// A cloud's search tree, and what is computed with it.

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// Builds a tree over a non-empty cloud. Its boxes are tight near the cloud's pivot, and in dense
/// clumps. With a `detail`, which costs a second sort, they are tight everywhere down to that many
/// metres.
std::shared_ptr<const Tree> build_tree(Engine& engine, const Cloud& cloud, double detail = 0);

/// Returns the search tree of a non-empty cloud, building it on first use.
const Tree& tree_of(CallScope& call, const Cloud& cloud);

inline core::Regularizer regularizer_of(const CloudOptions& options) {
  return {options.regularization, static_cast<float>(options.eigenvalue_floor)};
}

/// Returns one covariance per point: the given ones, or else estimates computed on first use.
const Buffer<core::Sym3>& covariances_of(CallScope& call, const Cloud& cloud);

/// The caller has validated the view, and that `k` is positive.
NearestPoints nearest_points(CallScope& call, const Cloud& cloud, const PointView& queries, int k);

/// How many source points have a target point that near, and the sum of their squared distances.
std::pair<double, double> pairs_within(CallScope& call, const Cloud& target, const Cloud& source,
                                       const core::PivotPose& pose, double max_distance);

}  // namespace voxreg::detail
