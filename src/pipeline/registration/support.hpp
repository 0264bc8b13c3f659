#pragma once

// Measures support: whether every direction of a pose is backed by surfaces that fit.

#include <vector>

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// The voxels that the source is checked against: the target map or, for a nearest-point method, a
/// map of the target cloud that is built on first use.
const Map& reference_map(CallScope& call, const Formulation& problem);

/// The source's patches, which are made on first use, and the voxels to check them against.
core::SupportProblem support_problem(CallScope& call, const Formulation& problem);

/// A pose to measure.
struct Placement {
  const Formulation* problem;  ///< It must have no refusal.
  core::PivotPose pose;
  double fit_ratio;  ///< It stands in for support when the source has too few patches.
  const core::Totals* sums = nullptr;  ///< Those of support at this pose, if they are known.
};

struct Support {
  double of_overlap;  ///< `Result::support`.
  double of_whole;    ///< The same, with the parts that are far from the target counted as misfits.
};

std::vector<Support> support_of(CallScope& call, const std::vector<Placement>& placements);

}  // namespace voxreg::detail
