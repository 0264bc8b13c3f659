#include "pipeline/map/coarse_maps.hpp"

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

const CoarseMaps& coarse_maps_of(CallScope& call, const Map& map) {
  return call.obtain<CoarseMaps>(map.coarse_maps, [&] {
    const Cloud means = voxel_means(call.engine(), map);
    auto levels = std::make_shared<CoarseMaps>();
    MapOptions options;
    options.resolution = map.options.resolution;
    options.phase = map.options.phase;
    for (Map& level : *levels) {
      level = build_map(call, means, Method::Vgicp, options);
      options.resolution *= 2;
    }
    return levels;
  });
}

CloudOptions thinned_cloud_options() {
  CloudOptions options;
  options.covariance_neighbors = 10;
  return options;
}

}  // namespace voxreg::detail
