#pragma once

#include <map>
#include <memory>
#include <string>

#include "pipeline/map/voxel_table.hpp"

namespace voxreg::detail {

/// The part of a map that lives on the host.
struct MapHeader {
  int device = Engine::kHost;
  Method method = Method::Vgicp;
  MapOptions options;
  PointCounts counts;
  std::size_t min_cloud_points = 0;  ///< With fewer than this, there is nothing to register to.
  core::Grid grid{};
  std::map<std::string, std::shared_ptr<const Tile>> tiles;
};

/// What a `VoxelMap` refers to.
struct Map : MapHeader {
  VoxelTable voxels;                 ///< The sums of everything, tiles included.
  Buffer<core::Gaussian> gaussians;  ///< Derived from them.

  Map() = default;
  /// Derives the Gaussians.
  Map(Engine& engine, MapHeader header, VoxelTable sums);

  [[nodiscard]] std::uint32_t size() const { return voxels.size; }
  [[nodiscard]] core::MapView view() const {
    return {grid, voxels.table.view(), gaussians.data(), size()};
  }
};

/// `method` is a voxel method, and the options are valid.
Map build_map(CallScope& call, const Cloud& cloud, Method method, const MapOptions& options);

/// Adds a cloud, as the tile `tile_name` unless that is null. A map that nobody shares, and that
/// has room, is changed in place, once nothing is left to allocate; otherwise `map` gets a new one.
void insert(CallScope& call, std::shared_ptr<Map>& map, const Cloud& cloud, const Pose& T_map_cloud,
            const std::string* tile_name);

/// `map` has that tile.
Map without_tile(CallScope& call, const Map& map, const std::string& name);

Map cropped(CallScope& call, const Map& map, core::Vec3d centre, double radius);

/// The fewest points with which `cloud` can take part, with or without its covariances.
std::size_t min_cloud_points(const Cloud& cloud, bool with_covariances);

}  // namespace voxreg::detail
