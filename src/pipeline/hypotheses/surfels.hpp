#pragma once

// A map's voxels as oriented points on the host, and what voting needs of them.

#include <vector>

#include "pipeline/map/map.hpp"

namespace voxreg::detail {

struct Surfels {
  /// The voxels that have a normal. Positions are in voxels, from the corner of the grid's anchor.
  std::vector<core::Surfel> all;
  /// The most common normals, with the commonest first. They are at least 30 degrees apart.
  std::vector<Eigen::Vector3d> main_normals;
};

/// Returns the surfels of a non-empty map. They are made on first use, and kept until it changes.
const Surfels& surfels_of(CallScope& call, const Map& map);

/// The data behind `core::CellLists`.
struct CellLists {
  Buffer<std::uint32_t> starts;
  Buffer<std::uint32_t> hashes;
  std::vector<core::Vec3i> cells;  ///< One for each of `hashes`.
  std::uint32_t distinct_cells = 0;
  std::uint32_t longest = 0;
};

/// The lists for cells that are 2^`level` voxels wide. They are kept like the surfels.
const CellLists& cell_lists_of(CallScope& call, const Map& map, int level);

/// Up to `count` surfels, no two of them in the same cell and with the same direction. Rare
/// directions get more than their share, because floors and long walls fit in many wrong poses too.
/// Any leading part of the result is such a sample as well.
std::vector<core::Surfel> balanced_sample(const std::vector<core::Surfel>& surfels, int level,
                                          std::size_t count);

}  // namespace voxreg::detail
