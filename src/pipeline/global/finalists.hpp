#pragma once

// Narrows the many proposals of a vote down to a few solved and assessed poses.

#include <vector>

#include "pipeline/global/rotations.hpp"
#include "pipeline/registration/assess.hpp"

namespace voxreg::detail {

/// The forms of a problem's source that global registration uses.
struct GlobalSource {
  Cloud thinned;    ///< From `thinned_source`.
  Surfels surfels;  ///< Their positions are from the source's pivot.
  Cloud sample;     ///< A balanced sample of the surfels, for the coarse solves.
  /// The level whose cells are about as wide as the error that the spacing of rotations causes.
  int level = 0;
  /// The number of the target's surfels for each of the source's. It is 0 if either has none.
  double times_in_target = 0.0;
};

/// For a voxel problem with no refusal.
GlobalSource global_source(CallScope& call, const Formulation& problem);

/// Votes at `rotations` on cells of 2^`level` voxels, solves from the peaks coarse to fine, and
/// assesses the best few poses as solutions of `problem`. There is at least one if both sides have
/// surfels.
std::vector<Assessment> finalists(CallScope& call, const Formulation& problem,
                                  const GlobalSource& source, const Rotations& rotations,
                                  int level);

}  // namespace voxreg::detail
