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
  const core::CheckTotals* sums = nullptr;  ///< Those at this pose, if they are known.
};

/// How well the source's surfaces fit at one pose.
struct Support {
  double of_overlap = 0;  ///< `Result::support`.
  double of_whole = 0;    ///< The same, with the parts far from the target counted as misfits.
  double agreement = 0;   ///< The share of the overlap that fits, in any direction.
  double overlap = 0;     ///< `Result::overlap`.
  double surfaces = 0;    ///< How many the source has.
};

/// One pass of the check at each placement.
std::vector<core::CheckTotals> check(CallScope& call, const std::vector<Placement>& placements);

Support support_from(const core::CheckTotals& sums, bool is_2d);

/// Whether the patches of a cloud that lies in one plane fill it. It is then a surface and not a 2D
/// scan, and its lines are only its rim.
bool is_filled(const core::CheckTotals& sums);

}  // namespace voxreg::detail
