#pragma once

#include "arguments.hpp"

namespace voxreg::bench {

/// Frame-to-frame odometry over a folder of scans. Returns whether every frame converged.
bool run_kitti_odometry(const Arguments& arguments);

}  // namespace voxreg::bench
