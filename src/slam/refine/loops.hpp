#pragma once

#include "slam/refine/network.hpp"

namespace voxreg::slam {

/// Links the keyframes that see one place at different times, and spreads the errors that they
/// show. It also joins stretches of the list that no link connects.
void close_loops(Network& network);

}  // namespace voxreg::slam
