#pragma once

#include "slam/refine/network.hpp"

namespace voxreg::slam {

/// Minimises the matching costs of all links together. The poses must be within a voxel already.
/// If the caller's poses turn out to fit about as well, it goes back to those. They also hold
/// what no link does. Returns false if the equations cannot be solved.
bool match_jointly(Network& network);

/// Puts back the given steps that the links give no reason to doubt.
void keep_sound_steps(Network& network);

}  // namespace voxreg::slam
