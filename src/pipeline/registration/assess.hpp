#pragma once

// Step three of a registration: decides each solution's status and uncertainty. It solves nothing.

#include <vector>

#include "pipeline/registration/uncertainty.hpp"

namespace voxreg::detail {

struct Assessment {
  Result result;
  core::PivotPose pose;                        ///< Where the solver stopped.
  std::vector<WeakDirection> weak_directions;  ///< One for each of the result's degenerate ones.
  double support_of_whole = 0.0;               ///< As in `Support`.
};

std::vector<Assessment> assess(CallScope& call, const std::vector<Solution>& solutions);

/// As `Context::linearize`, for each run at its guess.
std::vector<Linearization> linearize_each(CallScope& call, std::vector<Solution> runs);

/// As `Context::assess`.
Result assess_pose(CallScope& call, const Formulation& problem, const Pose& T_target_source);

}  // namespace voxreg::detail
