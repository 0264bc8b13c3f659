#include "pipeline/map/coarse_maps.hpp"

#include <cmath>

namespace voxreg::detail {

namespace {

Cloud voxel_means(Engine& engine, const Map& map) {
  Cloud like;
  like.device = engine.device();
  like.options = thinned_cloud_options();
  like.origin = map.grid.centre(core::key_of({}));
  Cloud means = like.blank(engine, map.size());
  engine.run(map.size(),
             core::VoxelsAsPoints{map.grid, map.voxels.keys.data(), map.gaussians.data(),
                                  means.origin, means.points->data(), nullptr});
  relocate(engine, means);
  return means;
}

}  // namespace

const Map& coarse_map_of(CallScope& call, const Map& map, int level) {
  return call.obtain<Map>({map.derived, &map.derived->coarse_maps.at(level)}, [&] {
    const auto& means = call.obtain<Cloud>({map.derived, &map.derived->means}, [&] {
      return std::make_shared<Cloud>(voxel_means(call.engine(), map));
    });
    MapOptions options = map_options(std::ldexp(map.options.resolution, level));
    options.phase = map.options.phase;
    return std::make_shared<Map>(build_map(call, means, Method::Vgicp, options));
  });
}

MapOptions map_options(double resolution) {
  return sized(Options(), resolution).map;
}

CloudOptions thinned_cloud_options() {
  CloudOptions options = sized(CloudOptions());
  options.covariance_neighbors = 10;
  return options;
}

}  // namespace voxreg::detail
