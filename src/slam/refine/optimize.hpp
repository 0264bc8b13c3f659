#pragma once

// The two ways to move all poses at once. In both, the caller's poses hold what no link does.

#include "slam/refine/network.hpp"

namespace voxreg::slam {

/// Fits the poses to the links' relative poses, as a pose graph, and drops the links that disagree
/// with the rest. It spreads an error of any size, but is only as exact as the links are.
void spread_errors(Network& network);

/// Minimises the matching costs of all links together. The poses must be within a voxel already.
/// If the caller's poses turn out to fit about as well, it goes back to those.
void match_jointly(Network& network);

}  // namespace voxreg::slam
