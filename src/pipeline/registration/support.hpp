#pragma once

// Measures support: whether every direction of a pose is backed by surfaces that fit.

#include <vector>

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// The voxels that the source is checked against: the target map or, for a nearest-point method, a
/// map of the target cloud that is built on first use.
const Map& reference_map(CallScope& call, const Formulation& problem);

/// The source's patches, which are made on first use, for a problem with no refusal.
const core::SupportProblem& patches_of(CallScope& call, const Formulation& problem);

/// A pose to measure.
struct Placement {
  core::PivotPose pose;
  double fit_ratio;  ///< It stands in for support when the source has too few patches.
};

struct Support {
  double of_overlap;  ///< `Result::support`.
  double of_whole;    ///< The same, with the parts that are far from the target counted as misfits.
};

/// The support of each placement, for a problem with no refusal.
std::vector<Support> support_of(CallScope& call, const Formulation& problem,
                                const std::vector<Placement>& placements);

}  // namespace voxreg::detail
