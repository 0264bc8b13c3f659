#pragma once

// The element-wise steps that change a voxel map.

#include "core/map/map_tasks.hpp"

namespace voxreg::core {

// Adding a layer to a map takes three steps, which share `places`: each of the layer's voxels'
// index in the map.

struct FindVoxels {
  VoxelTableView added;
  HashTable table;
  uint32_t* places;

  VOXREG_HD void operator()(uint32_t voxel) const { places[voxel] = table.find(added.keys[voxel]); }
};

/// A selection: gives the cells that the map lacks the indices after its last.
struct AppendVoxels {
  VoxelTableView added;
  VoxelTableView map;
  uint32_t* places;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t voxel) const {
    return places[voxel] == kNone ? kKept : kSkipped;
  }

  VOXREG_HD void emit(uint32_t voxel, uint32_t rank) const {
    places[voxel] = map.size + rank;
    map.enter(map.size + rank, added.keys[voxel], {});
  }
};

struct MergeVoxels {
  VoxelTableView added;
  VoxelTableView map;
  const uint32_t* places;
  VoxelModel model;
  Gaussian* gaussians;

  VOXREG_HD void operator()(uint32_t voxel) const {
    const uint32_t place = places[voxel];
    if (place >= map.size) return;
    VoxelSums sums = map.sums[place];
    sums.combine(added.sums[voxel], 1);
    map.sums[place] = sums;
    gaussians[place] = model.gaussian(sums);
  }
};

/// As a task, copies every voxel to the same index of a new layer. As a selection, copies those
/// that are near enough, and that still have points once `removed` is taken away.
struct CopyVoxels {
  VoxelTableView from;
  VoxelTableView to;
  VoxelTableView removed{};
  Grid grid{};
  Vec3d centre{};
  double radius = kDoubleInfinity;

  VOXREG_HD void operator()(uint32_t voxel) const { emit(voxel, voxel); }

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t voxel) const {
    const Vec3d away = grid.centre(from.keys[voxel]) - centre;
    const uint32_t shared = removed.table.find(from.keys[voxel]);
    const int64_t lost = shared < removed.size ? removed.sums[shared].count : 0;
    return from.sums[voxel].count > lost && dot(away, away) <= radius * radius ? kKept : kSkipped;
  }

  VOXREG_HD void emit(uint32_t voxel, uint32_t rank) const {
    VoxelSums sums = from.sums[voxel];
    const uint32_t shared = removed.table.find(from.keys[voxel]);
    if (shared < removed.size) sums.combine(removed.sums[shared], -1);
    to.enter(rank, from.keys[voxel], sums);
  }
};

}  // namespace voxreg::core
