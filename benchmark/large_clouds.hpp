#pragma once

#include <cstddef>

#include "inputs.hpp"

namespace voxreg::bench {

/// The `count` finite points of least x, in their order; all of them if there are fewer. A straight
/// cut keeps the mix of dense middle and sparse fringe, which thinning or a disc would not.
Scan cropped(const Scan& cloud, std::size_t count);

/// Copies of `tile` side by side, `count` points in all. The first copy stays where it is.
Scan tiled(const Scan& tile, std::size_t count);

/// A block of `count` voxels with one point somewhere in each.
Scan one_point_per_voxel(std::size_t count, double resolution);

}  // namespace voxreg::bench
