#pragma once

// The element-wise steps that change a voxel map.

#include "core/map/map_tasks.hpp"

namespace voxreg::core {

// Adding a voxel table to a map takes three steps: find, append and merge. They share `places`,
// which holds each added voxel's index in the map.

struct FindVoxels {
  VoxelTableView added;
  HashTable table;
  uint32_t* places;

  VOXREG_HD void operator()(uint32_t voxel) const { places[voxel] = table.find(added.keys[voxel]); }
};

/// A stream compaction that appends an empty voxel for each cell that the map lacks. It counts a
/// voxel that would get too many points as `kOutOfRange`.
struct AppendVoxels {
  VoxelTableView added;
  VoxelTableView map;
  uint32_t* places;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t voxel) const {
    if (places[voxel] == kNone) return kKept;
    const int64_t count = map.sums[places[voxel]].count + added.sums[voxel].count;
    return count > VoxelSums::kMaxCount ? kOutOfRange : kSkipped;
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

// Taking a voxel table out of a map takes two steps: subtract, and then fill the holes that emptied
// voxels leave with voxels from the map's end.

/// An emptied voxel's key stays in the hash table, with no value, so that probes still pass it.
struct SubtractVoxels {
  VoxelTableView removed;
  VoxelTableView map;
  VoxelModel model;
  Gaussian* gaussians;
  uint32_t* holes;  ///< For each removed voxel, its index in the map if it is emptied, or `kNone`.

  VOXREG_HD void operator()(uint32_t voxel) const {
    holes[voxel] = kNone;
    const uint32_t slot = map.table.claim(removed.keys[voxel]);
    const uint32_t place = slot != kNone ? map.table.values[slot] : kNone;
    if (place >= map.size) return;
    VoxelSums sums = map.sums[place];
    sums.combine(removed.sums[voxel], -1);
    map.sums[place] = sums;
    if (sums.count > 0) {
      gaussians[place] = model.gaussian(sums);
    } else {
      holes[voxel] = place;
      map.table.values[slot] = kNone;
    }
  }
};

struct FillHoles {
  VoxelTableView map;
  Gaussian* gaussians;
  const uint32_t* holes;
  const uint32_t* fillers;  ///< For each hole, the voxel that moves into it, or `kNone`.

  VOXREG_HD void operator()(uint32_t i) const {
    if (fillers[i] >= map.size || holes[i] >= map.size) return;
    map.enter(holes[i], map.keys[fillers[i]], map.sums[fillers[i]]);
    gaussians[holes[i]] = gaussians[fillers[i]];
  }
};

/// Copies voxels to a new table. As a `Task` it copies all of them, keeping their indices. As a
/// `Selection` it keeps those within `radius` that still have points after subtracting `removed`.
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
