#pragma once

// What is done to the pose that a call is about to return.

#include <vector>

#include "pipeline/registration/evidence.hpp"

namespace voxreg::detail {

/// Solves the caller's problem from each finalist of the funnel. One stays as it is where the
/// caller's method fits clearly worse, or leaves it. `guesses` holds the guess that led to each.
void polish(CallScope& call, const Formulation& problem, const std::vector<Pose>& guesses,
            const std::vector<Evidence*>& finalists);

/// Puts a pose that fits back to the guess along its free directions, and then fuses a prior that
/// has a covariance.
void settle(CallScope& call, const Formulation& problem, const Pose& guess, Evidence& found);

/// A caller who allows fewer iterations is stepping the solver, and wants no more than that.
inline constexpr int kFewestIterationsOfASolve = 10;

}  // namespace voxreg::detail
