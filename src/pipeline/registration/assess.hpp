#pragma once

// Step three of a registration: decides each solution's status and uncertainty. It solves nothing.

#include <vector>

#include "pipeline/registration/solve.hpp"

namespace voxreg::detail {

struct Assessment {
  Result result;
  /// The result's degenerate directions, as rows for `core::Constraints::held`.
  std::vector<Vector6> weak_directions;
};

std::vector<Assessment> assess(CallScope& call, const std::vector<Solution>& solutions);

}  // namespace voxreg::detail
