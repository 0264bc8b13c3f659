#pragma once

// Step three of a registration: measures each solution. It solves nothing, and decides nothing.

#include <vector>

#include "pipeline/registration/support.hpp"
#include "pipeline/registration/uncertainty.hpp"

namespace voxreg::detail {

struct Evidence {
  Result result;         ///< Its status says only how the solver ended, until the judge sets it.
  core::PivotPose pose;  ///< Where the solver stopped.
  Support support;
  std::vector<FreeDirection> free;       ///< Of the scene and the locks.
  std::vector<FreeDirection> uncovered;  ///< Those that the prior does not cover either.
  Vector6 to_prior = Vector6::Zero();    ///< The step that fuses a prior with a covariance.
  bool is_allowed = true;                ///< Whether it lies where the caller asked to look.
};

std::vector<Evidence> measure(CallScope& call, const std::vector<Solution>& solutions);

/// Measures poses that come from elsewhere, as if the solver had settled on them.
std::vector<Evidence> measure_as_given(CallScope& call, std::vector<Solution> runs);

/// As `Context::linearize`, for each run at its guess.
std::vector<Linearization> linearize_each(CallScope& call, std::vector<Solution> runs);

}  // namespace voxreg::detail
