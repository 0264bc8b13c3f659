#pragma once

#include "pipeline/cell_table.hpp"
#include "pipeline/cloud.hpp"

namespace voxreg::detail {

/// What a `VoxelMap` refers to. Voxels are numbered in the order in which points first met them.
struct Map {
  int device = Engine::kHost;
  Method method = Method::Vgicp;
  MapOptions options;
  PointCounts counts;
  std::size_t fewest_points = 0;  ///< With fewer than this, there is nothing to register to.
  core::Grid grid{};
  CellTable table;
  Buffer<core::Key> keys;
  Buffer<core::VoxelSums> sums;
  Buffer<core::Gaussian> gaussians;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(keys.size()); }
  [[nodiscard]] core::MapView view() const {
    return {grid, table.view(), gaussians.data(), size()};
  }
};

/// `method` is a voxel method, and the options are valid.
Map build_map(Call& call, const Cloud& cloud, Method method, const MapOptions& options);

/// The fewest points with which `cloud` can take part, with or without its covariances.
std::size_t fewest_points(const Cloud& cloud, bool with_covariances);

}  // namespace voxreg::detail
