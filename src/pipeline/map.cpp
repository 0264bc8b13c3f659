#include "pipeline/map.hpp"

#include <algorithm>

#include "pipeline/neighbors.hpp"

namespace voxreg::detail {

namespace {

using core::VoxelContent;

core::VoxelModel model_for(Method method, const MapOptions& options) {
  core::VoxelModel model{};
  model.resolution = static_cast<float>(options.resolution);
  if (method == Method::Vgicp) {
    const bool additive = options.accumulation == Accumulation::Additive;
    model.content = additive ? VoxelContent::Covariance : VoxelContent::Information;
    model.min_points = 1;
  } else if (method == Method::Ndt) {  // As PCL has it.
    model.min_points = 6;
    model.unbiased = true;
    model.prior = static_cast<float>(options.scatter_prior);
    model.relative_floor = 0.01F;
  } else {  // As fast_gicp has it.
    model.min_points = 7;
    model.absolute_floor = static_cast<float>(options.eigenvalue_floor);
  }
  if (options.min_points > 0) model.min_points = static_cast<std::uint32_t>(options.min_points);
  return model;
}

core::PointInput points_of(const Cloud& cloud) {
  return {reinterpret_cast<const char*>(cloud.points->data()),
          sizeof(core::Point),
          sizeof(float),
          false,
          cloud.size(),
          nullptr,
          cloud.size(),
          cloud.origin,
          0.0,
          core::kInfinity};
}

/// Reserves, claims keys, then accumulates, so that nothing can fail once sums begin to change.
void fill(Engine& engine, Map& map, const Cloud& cloud, const core::Sym3* covariances) {
  const std::uint32_t points = cloud.size();
  const Grouping grouping(engine, points_of(cloud), map.grid);
  const core::Tally tally = engine.classify(points, core::OpenVoxels{grouping.view(), {}, {}, {}});
  const std::uint32_t voxels = tally.of[core::kKept];
  map.counts.out_of_range += tally.of[core::kOutOfRange];
  map.counts.used -= tally.of[core::kOutOfRange];

  // Twice the room that is needed: a warp waits for its longest probe, and most probes miss.
  map.table = CellTable(engine, voxels < (1U << 20U) ? 2 * voxels : voxels);
  map.keys = engine.allocate<core::Key>(voxels);
  map.sums = engine.allocate<core::VoxelSums>(voxels);
  map.gaussians = engine.allocate<core::Gaussian>(voxels);

  const core::HashTable& table = map.table.view();
  const core::VoxelModel model = model_for(map.method, map.options);
  const std::uint32_t batch = engine.batch_size(points);
  engine.emit(points, core::OpenVoxels{grouping.view(), table, map.keys.data(), map.sums.data()});
  engine.run(groups_for(points, batch), core::SumVoxels{grouping.view(), covariances, model, table,
                                                        map.sums.data(), voxels, batch});
  engine.run(voxels, core::DeriveGaussians{model, map.sums.data(), map.gaussians.data()});
}

}  // namespace

Map build_map(Call& call, const Cloud& cloud, Method method, const MapOptions& options) {
  const bool with_covariances = method == Method::Vgicp;
  const core::Sym3* covariances = with_covariances ? covariances_of(call, cloud).data() : nullptr;
  return call.timed(&StageTimes::map, [&] {
    Map map;
    map.device = call.engine().device();
    map.method = method;
    map.options = options;
    map.counts = cloud.counts;
    map.fewest_points = fewest_points(cloud, with_covariances);
    map.grid = core::Grid::around(cloud.centre(), options.resolution, options.phase);
    if (cloud.size() > 0) fill(call.engine(), map, cloud, covariances);
    return map;
  });
}

std::size_t fewest_points(const Cloud& cloud, bool with_covariances) {
  constexpr int kFewestForAPose = 3;
  const bool from_nearest = with_covariances && cloud.options.covariance_radius == 0;
  return static_cast<std::size_t>(
      std::max(from_nearest ? cloud.options.covariance_neighbors : 0, kFewestForAPose));
}

}  // namespace voxreg::detail
