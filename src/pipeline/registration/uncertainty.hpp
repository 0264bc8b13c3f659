#pragma once

// Converts the solver's sums to the public tangent space: the Hessian, the gradient and the
// covariance.

#include "pipeline/registration/solve.hpp"

namespace voxreg::detail {

/// The solution's last linearisation.
Linearization to_linearization(const Solution& solution);

/// A degenerate direction in the tangent space of `core::Sums`.
struct WeakDirection {
  Vector6 step;    ///< A motion along it that moves the source's points by one unit of length.
  Vector6 normal;  ///< The row of `core::Constraints::held` that forbids that motion.

  [[nodiscard]] core::PivotPose moved(const core::PivotPose& pose, double length) const {
    const Vector6 d = step * length;
    return moved_by(pose, {{d[0], d[1], d[2]}, {d[3], d[4], d[5]}});
  }
};

struct Uncertainty {
  Matrix6 covariance;
  std::vector<Vector6> degenerate_directions;
  std::vector<WeakDirection> weak_directions;  ///< The same directions.
  /// Some directions are free to move, and none of them has any information.
  bool uninformed;
};

/// For a solution that matched something.
Uncertainty uncertainty_of(const Solution& solution);

}  // namespace voxreg::detail
