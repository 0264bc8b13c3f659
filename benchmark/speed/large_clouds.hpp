#pragma once

#include <cstddef>

#include "inputs.hpp"

namespace voxreg::bench {

/// Returns the (up to) `count` finite points with the lowest x, in input order. Unlike thinning or
/// cutting out a disc, a straight cut keeps the mix of dense centre and sparse fringe.
Scan cropped(const Scan& cloud, std::size_t count);

/// Copies of `tile` side by side, `count` points in all. The first copy stays where it is.
Scan tiled(const Scan& tile, std::size_t count);

/// A block of `count` voxels with one point somewhere in each.
Scan one_point_per_voxel(std::size_t count, double resolution);

}  // namespace voxreg::bench
