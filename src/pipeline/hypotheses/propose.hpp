#pragma once

// Proposes poses by Hough voting. It judges nothing.

#include <vector>

#include "pipeline/hypotheses/distinct_poses.hpp"
#include "pipeline/hypotheses/rotations.hpp"

namespace voxreg::detail {

/// Lets `voters` vote at each rotation, on cells of 2^`level` voxels, and offers the `count`
/// highest peaks to `proposals`. The voters' positions are in voxels from the source's pivot.
/// `meanwhile` runs on the host while the votes are cast.
void propose(CallScope& call, const Map& target, std::vector<core::Surfel> voters,
             const Rotations& rotations, int level, std::size_t count,
             const std::function<void()>& meanwhile, DistinctPoses& proposals);

}  // namespace voxreg::detail
