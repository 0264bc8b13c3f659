#pragma once

// A cloud's search tree, and what is computed with it.

#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// Built on first use. The cloud has points.
const Tree& tree_of(CallScope& call, const Cloud& cloud);

inline core::Regularizer regularizer_of(const CloudOptions& options) {
  return {options.regularization, static_cast<float>(options.eigenvalue_floor)};
}

/// Those given, or else computed on first use; one per point.
const Buffer<core::Sym3>& covariances_of(CallScope& call, const Cloud& cloud);

/// The view is valid, and `k` is positive.
NearestPoints nearest_points(CallScope& call, const Cloud& cloud, const PointView& queries, int k);

/// As `Context::fitness`.
double fitness(CallScope& call, const Cloud& target, const Cloud& source,
               const core::PivotPose& pose, double max_distance);

}  // namespace voxreg::detail
