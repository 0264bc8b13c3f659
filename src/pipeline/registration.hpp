#pragma once

#include "pipeline/setup.hpp"

namespace voxreg::detail {

/// Optimises from a rigid `guess`, and judges the outcome.
Result solve(Call& call, const Setup& setup, const Pose& guess, const SolverOptions& options);

Linearization linearize(Call& call, const Setup& setup, const Pose& T_target_source);

}  // namespace voxreg::detail
