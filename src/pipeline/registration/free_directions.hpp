#pragma once

// Finds the motions that a scene's surfaces do not see.

#include <vector>

#include "pipeline/registration/tangent.hpp"

namespace voxreg::detail {

/// Downloads the matches at a pose. `sums` are those of the check there.
std::vector<core::SurfaceMatch> matches_at(CallScope& call, const Formulation& problem,
                                           const core::PivotPose& pose,
                                           const core::CheckTotals& sums);

/// Whether every unlocked direction stands out from the noise of the normals, as in most scenes.
bool is_above_noise(const core::CheckTotals& sums, double voxel, const Unlocked& unlocked);

/// The unlocked directions that do not stand out, and that hardly any surface clearly faces.
std::vector<FreeDirection> free_directions(const std::vector<core::SurfaceMatch>& matches,
                                           const core::CheckTotals& sums, double voxel,
                                           const Unlocked& unlocked, double most_seen);

/// A Hessian of matches, whose arms are in voxels, for arms in metres.
Square in_metres(const core::Totals& totals, double voxel);

}  // namespace voxreg::detail
