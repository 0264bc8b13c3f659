#pragma once

// What the sums of a pass say, in the public API's terms.

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// For sums taken at `pose`.
Linearization to_public(const core::Totals& totals, const core::PivotPose& pose,
                        const Formulation& setup);

struct Uncertainty {
  Matrix6 covariance;
  std::vector<Vector6> degenerate_directions;
  /// The caller's constraints, with those directions held as well.
  core::Constraints holding;
};

/// For a finished solver that matched something. `constraints` hold no directions yet.
Uncertainty assess_uncertainty(const core::SolverState& state, const Formulation& setup,
                               const core::Constraints& constraints, double degeneracy_ratio);

}  // namespace voxreg::detail
