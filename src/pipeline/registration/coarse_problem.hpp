#pragma once

// Quick, rough versions of a problem, for the calls that try many poses.

#include <vector>

#include "pipeline/registration/assess.hpp"

namespace voxreg::detail {

/// The problem's source, with one point for each half voxel. A raw scan's rings on the ground move
/// with the sensor, and hold the solver at "no motion". Thinning takes away their majority.
Cloud thinned_source(CallScope& call, const Formulation& problem);

struct CoarseLevel {
  int level;  ///< As in `coarse_map_of`.
  Neighbors neighbors;
  double kernel_width;   ///< Of a Cauchy kernel, in the level's voxels. 0 is no kernel.
  std::uint32_t points;  ///< About this many of the source's are used.
  int iterations = 30;
};

/// VGICP between a level of the problem's target and `source`, which has the problem's pivot.
Formulation coarse_problem(CallScope& call, const Formulation& problem, const Cloud& source,
                           const CoarseLevel& level);

/// A run from `pose`, whose locked axes stay at `guess`.
Solution continue_at(const Formulation& problem, const Pose& guess, const core::PivotPose& pose);

/// Whether `result` beats `other`: first by having converged, and then by `margin` times its
/// support.
bool is_better(const Result& result, const Result& other, double margin = 1.0);

/// The ratio of supports from which one pose counts as clearly better than another.
constexpr double kClearlyBetter = 1.1;

/// Solves the caller's problem from each rough pose, and keeps the rough one only where it is
/// clearly better. `guesses` holds the guess that led to each.
std::vector<Assessment> refine(CallScope& call, const Formulation& problem,
                               const std::vector<Pose>& guesses, std::vector<Assessment> rough);

/// Whether two poses put the source's points more than about a voxel apart, for a voxel problem.
bool are_distinct(const Formulation& problem, const core::PivotPose& a, const core::PivotPose& b);

/// Up to `count` poses, in descending order of merit. A pose is left out if a better
/// one puts the source's points within `apart` of it.
std::vector<core::PivotPose> best_distinct(const Formulation& problem,
                                           const std::vector<core::PivotPose>& poses,
                                           const std::vector<double>& merits, double apart,
                                           std::size_t count);

}  // namespace voxreg::detail
