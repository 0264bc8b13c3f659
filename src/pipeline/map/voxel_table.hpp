#pragma once

#include "pipeline/cell_table.hpp"
#include "pipeline/cloud/cloud.hpp"

namespace voxreg::detail {

/// Owns a `core::VoxelTableView`. Voxels are numbered in the order in which points first met them.
struct VoxelTable {
  CellTable table;
  Buffer<core::Key> keys;
  Buffer<core::VoxelSums> sums;
  std::uint32_t size = 0;

  VoxelTable() = default;
  /// For `count` voxels that are yet to be entered, with room for `room` in all.
  VoxelTable(Engine& engine, std::uint32_t count, std::size_t room);

  [[nodiscard]] core::VoxelTableView view() const {
    return {table.view(), keys.data(), sums.data(), size};
  }
};

/// One cloud's share of a map.
struct Tile {
  VoxelTable voxels;
  PointCounts counts;
};

/// Sums a cloud's points by cell. `covariances` is null where the model needs none.
Tile sum_cloud(Engine& engine, const Cloud& cloud, const core::Sym3* covariances,
               const Pose& T_map_cloud, const core::Grid& grid, const core::VoxelModel& model);

/// The voxels that `selection` keeps, in a layer with room for `growth` times as many.
VoxelTable select_voxels(Engine& engine, core::CopyVoxels selection, double growth);

}  // namespace voxreg::detail
