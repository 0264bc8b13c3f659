#pragma once

// The element-wise steps that change a voxel map.

#include "core/map/map_tasks.hpp"

namespace voxreg::core {

// Adding a cloud to a map takes four steps: find its cells' voxels, append those that are missing,
// add its points with `SumVoxels`, and derive the Gaussians that changed.

/// A cloud's cells, and the map that they go into.
struct Insertion {
  CellGroups groups;
  VoxelTableView map;
  uint32_t* places;  ///< For each cell's leader: its voxel's index in the map, or `kNone`.
};

struct FindVoxels : Insertion {
  VOXREG_HD void operator()(uint32_t i) const {
    if (groups(i)) places[i] = map.table.find(atomic_load(groups.leaders.keys + groups.slot_of[i]));
  }
};

/// A stream compaction that appends an empty voxel for each cell that the map lacks. It counts a
/// voxel that could get too many points as `kBadIndex`.
struct AppendVoxels : Insertion {
  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const {
    const Outcome outcome = groups.classify(i);
    if (outcome != kKept || places[i] == kNone) return outcome;
    return map.sums[places[i]].count + groups.input.size > VoxelSums::kMaxCount ? kBadIndex
                                                                                : kSkipped;
  }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    places[i] = map.size + rank;
    map.enter(map.size + rank, groups.key(i), {});
  }
};

struct DeriveChanged : Insertion {
  DeriveGaussians derive;

  VOXREG_HD void operator()(uint32_t i) const {
    if (groups.classify(i) == kKept && places[i] < map.size) derive(places[i]);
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
