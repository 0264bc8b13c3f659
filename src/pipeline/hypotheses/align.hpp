#pragma once

// The calls that start from the caller's own poses.

#include <vector>

#include "pipeline/registration/solve.hpp"

namespace voxreg::detail {

/// As `Context::align`, from a rigid `guess`.
Result align(CallScope& call, const Formulation& problem, const Pose& guess);

/// One result for each run, in their order. The runs may be of different problems.
std::vector<Result> align_each(CallScope& call, const std::vector<Solution>& runs);

/// As `Context::align_batch`.
std::vector<Candidate> align_batch(CallScope& call, const Formulation& problem,
                                   const std::vector<Pose>& guesses);

/// As `Context::assess`.
Result assess_pose(CallScope& call, const Formulation& problem, const Pose& T_target_source);

}  // namespace voxreg::detail
