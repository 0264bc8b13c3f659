#pragma once

// The coarser levels of a map, for coarse-to-fine registration.

#include <array>

#include "pipeline/map/map.hpp"

namespace voxreg::detail {

/// VGICP maps with 1, 2, 4 and 8 times a map's resolution. They are built from its voxels' means,
/// so they weigh all surfaces evenly, and follow from a map of any method.
using CoarseMaps = std::array<Map, 4>;

/// Returns the levels of a non-empty map. They are built on first use, and kept until it changes.
const CoarseMaps& coarse_maps_of(CallScope& call, const Map& map);

/// The covariance settings for a cloud with only a few points in each voxel.
CloudOptions thinned_cloud_options();

}  // namespace voxreg::detail
