#pragma once

// The rotations at which global registration votes.

#include <vector>

#include "pipeline/hypotheses/surfels.hpp"

namespace voxreg::detail {

using Rotations = std::vector<core::Mat3f>;

/// All headings about z, and about the normal of both clouds' ground if that is tilted.
Rotations upright_rotations(const Surfels& target, const Surfels& source);

/// All turns that lay a main normal of the source on one of the target.
Rotations rotations_by_normals(const Surfels& target, const Surfels& source);

/// A grid of all rotations, about 15 degrees apart.
Rotations all_rotations();

}  // namespace voxreg::detail
