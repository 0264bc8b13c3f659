#pragma once

// The coarser levels of a map, for coarse-to-fine registration.

#include "pipeline/map/map.hpp"

namespace voxreg::detail {

/// A VGICP map with 2^`level` times the resolution of a non-empty map. It is built from that map's
/// voxel means, so it weighs all surfaces evenly, and follows from a map of any method. It is built
/// on first use, and kept until the map changes.
const Map& coarse_map_of(CallScope& call, const Map& map, int level);

/// The default options at this resolution.
MapOptions map_options(double resolution);

/// The covariance settings for a cloud with only a few points in each voxel.
CloudOptions thinned_cloud_options();

}  // namespace voxreg::detail
