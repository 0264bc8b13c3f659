#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/map/voxel_table.hpp"

namespace voxreg::detail {

/// The part of a map that lives on the host.
struct MapHeader {
  int device = Engine::kHost;
  Method method = Method::Vgicp;
  MapOptions options = sized(Options()).map;
  PointCounts counts;
  std::uint64_t most_points = 0;     ///< No voxel has more.
  std::size_t min_cloud_points = 0;  ///< A map with fewer points is too small to register to.
  core::Grid grid{};
  std::map<std::string, std::shared_ptr<const Tile>> tiles;
};

/// What is derived from a map on first use. Level n has cells of 2^n voxels.
struct DerivedFromMap {
  static constexpr int kLevels = 10;

  LazyValue means;
  std::array<LazyValue, kLevels> coarse_maps;
  LazyValue surfels;
  std::array<LazyValue, kLevels> cell_lists;
};

/// The data behind a `VoxelMap`.
struct Map : MapHeader {
  VoxelTable voxels;                 ///< The sums over all points, those of tiles included.
  Buffer<core::Gaussian> gaussians;  ///< One per voxel, derived from the sums.
  std::shared_ptr<DerivedFromMap> derived = std::make_shared<DerivedFromMap>();

  Map() = default;
  /// Derives the Gaussians.
  Map(Engine& engine, MapHeader header, VoxelTable sums);

  [[nodiscard]] std::uint32_t size() const { return voxels.size; }
  [[nodiscard]] core::MapView view() const {
    return {grid, voxels.table.view(), gaussians.data(), size()};
  }
};

/// The caller has checked that `method` is a voxel method and that the options are valid and sized.
Map build_map(CallScope& call, const Cloud& cloud, Method method, const MapOptions& options,
              Lifetime lifetime = Lifetime::Kept);

/// The same for several clouds, which then share the wait for their numbers of voxels.
std::vector<Map> build_maps(CallScope& call, const std::vector<const Cloud*>& clouds, Method method,
                            const MapOptions& options, Lifetime lifetime);

/// A cloud's map, which stays with the cloud until one with other settings is asked for.
const Map& kept_map_of(CallScope& call, const Cloud& cloud, Method method,
                       const MapOptions& options);

/// Adds a cloud, as a named tile unless `tile_name` is null. An unshared map with enough room is
/// updated in place, after all allocations have succeeded. Otherwise `map` is set to a new map.
void insert(CallScope& call, std::shared_ptr<Map>& map, const Cloud& cloud, const Pose& T_map_cloud,
            const std::string* tile_name);

/// Takes out the named tile, which must exist. An unshared map is updated in place, as above.
void remove_tile(CallScope& call, std::shared_ptr<Map>& map, const std::string& name);

Map cropped(CallScope& call, const Map& map, core::Vec3d centre, double radius);

/// The fewest points that `cloud` needs for registration, with or without its covariances.
std::size_t min_cloud_points(const Cloud& cloud, bool with_covariances);

}  // namespace voxreg::detail
