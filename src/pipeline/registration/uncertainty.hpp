#pragma once

// Converts the solver's sums to the public tangent space: the Hessian, the gradient and the
// covariance.

#include "pipeline/registration/solve.hpp"

namespace voxreg::detail {

/// The solution's last linearisation.
Linearization to_linearization(const Solution& solution);

struct Uncertainty {
  Matrix6 covariance;
  std::vector<Vector6> degenerate_directions;
  std::vector<Vector6> weak_directions;  ///< The same, as rows for `core::Constraints::held`.
};

/// For a solution that matched something.
Uncertainty uncertainty_of(const Solution& solution);

}  // namespace voxreg::detail
