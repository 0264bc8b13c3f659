#pragma once

// Proposes poses by Hough voting. It judges nothing.

#include <vector>

#include "pipeline/hypotheses/rotations.hpp"

namespace voxreg::detail {

struct Proposals {
  std::vector<core::PivotPose> poses;
  std::vector<double> votes;
};

/// Lets `voters` vote at each rotation, on cells of 2^`level` voxels, and returns the `count`
/// highest peaks. The voters' positions are in voxels from the source's pivot. One pose may come
/// many times. `meanwhile` runs on the host while the votes are cast.
Proposals propose(CallScope& call, const Map& target, std::vector<core::Surfel> voters,
                  const Rotations& rotations, int level, std::size_t count,
                  const std::function<void()>& meanwhile);

}  // namespace voxreg::detail
