#include "pipeline/map/map.hpp"

#include <algorithm>
#include <functional>

#include <voxreg/detail/option_fields.hpp>
#include <voxreg/errors.hpp>

#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::VoxelContent;

/// The capacity of an edited map over its size. A map that was edited once is likely to grow again.
constexpr double kGrowth = 1.5;
/// The most points of a thinned scan.
constexpr std::uint32_t kPointsOfAScan = 1U << 15U;

constexpr std::size_t kPointsPerWait = std::size_t{4} * Engine::kFewElements;

core::VoxelModel model_for(Method method, const MapOptions& options) {
  core::VoxelModel model{};
  model.resolution = static_cast<float>(options.resolution);
  const MethodTraits traits = traits_of(method);
  model.min_points = static_cast<std::uint32_t>(options.min_points > 0 ? options.min_points
                                                                       : traits.min_voxel_points);
  if (traits.voxels == VoxelKind::MeanCovariance) {
    const bool additive = options.accumulation == Accumulation::Additive;
    model.content = additive ? VoxelContent::Covariance : VoxelContent::Information;
  } else if (traits.voxels == VoxelKind::PclScatter) {
    model.unbiased = true;
    model.prior = static_cast<float>(options.scatter_prior);
    model.relative_floor = 0.01F;
  } else {
    model.absolute_floor = static_cast<float>(options.eigenvalue_floor);
  }
  return model;
}

const core::Sym3* covariances_for(CallScope& call, const Cloud& cloud, Method method) {
  return traits_of(method).target_covariances ? covariances_of(call, cloud).data() : nullptr;
}

template <typename Operation>
PointCounts combined(const PointCounts& a, const PointCounts& b, const Operation& operation) {
  return {operation(a.input, b.input), operation(a.non_finite, b.non_finite),
          operation(a.filtered, b.filtered), operation(a.out_of_range, b.out_of_range),
          operation(a.used, b.used)};
}

/// Whether no other `VoxelMap` shares this map.
bool is_sole_owner(const std::shared_ptr<Map>& map) {
  if (map.use_count() != 1) return false;
  // `use_count` is a relaxed load. Dropping a copy is an acquire, so earlier owners' reads are
  // done.
  std::shared_ptr<Map>(map).reset();
  return true;
}

/// Adds `cloud` to `map` and returns it. If `map` is shared or too small, adds it to a copy.
std::shared_ptr<Map> merged(Engine& engine, const std::shared_ptr<Map>& map, const Cloud& cloud,
                            const core::Sym3* covariances, const Pose& T_map_cloud,
                            const core::Grid& grid) {
  const std::uint32_t points = cloud.size();
  const Grouping grouping(engine, cloud.as_input(T_map_cloud), grid);
  const auto places = engine.allocate<std::uint32_t>(points);
  const auto into = [&](const Map& target) {
    return core::Insertion{grouping.view(), target.voxels.view(), places.data()};
  };
  engine.run(points, core::FindVoxels{into(*map)});
  Count count = engine.count_outcomes(points, core::AppendVoxels{into(*map)});
  const auto has_room = [&](std::size_t voxels) {
    return is_sole_owner(map) &&
           voxels + map->size() + map->voxels.stale_keys <= map->voxels.keys.size();
  };
  // If there is room even for a new voxel from each point, the host need not wait for their number.
  const bool fits = has_room(points) && map->most_points + points <= core::VoxelSums::kMaxCount;
  if (!fits) engine.await(count);
  if (count.outcomes.of[core::kBadIndex] > 0)
    throw InvalidArgument("a voxel holds at most 2^31 points");

  const std::uint32_t old_size = map->size();
  const std::uint32_t most_voxels = old_size + (fits ? points : count.kept());
  const bool in_place = fits || has_room(count.kept());
  std::shared_ptr<Map> result = map;
  if (!in_place) {
    // On a GPU, a small map gets the room that spares the next scans that wait.
    const bool is_scan = engine.device() != Engine::kHost && points <= kPointsOfAScan;
    const std::uint32_t for_more_clouds = is_scan ? 2 * points : 0;
    VoxelTable larger(engine, most_voxels,
                      std::max<std::size_t>(static_cast<std::size_t>(kGrowth * most_voxels),
                                            most_voxels + for_more_clouds));
    larger.size = old_size;
    engine.run(old_size, core::CopyVoxels{map->voxels.view(), larger.view()});
    result = std::make_shared<Map>(engine, static_cast<const MapHeader&>(*map), std::move(larger));
  }
  const InterruptionScope shield(nullptr);
  core::Insertion insertion = into(*result);
  engine.emit(count, core::AppendVoxels{insertion});
  insertion.map.size = most_voxels;
  const core::VoxelModel model = model_for(map->method, map->options);
  add_points(engine, grouping.view(), covariances, model, insertion.map);
  engine.run(points, core::DeriveChanged{
                         insertion, {model, result->voxels.sums.data(), result->gaussians.data()}});
  engine.await(count);
  result->voxels.size = old_size + count.kept();
  result->most_points += points;
  result->grid = grid;
  result->counts = combined(result->counts, counts_in_map(cloud, count.outcomes), std::plus<>());
  return result;
}

/// Subtracts `removed` in place, in time proportional to its size.
void subtract(Engine& engine, Map& map, const core::VoxelTableView& removed) {
  if (removed.size == 0) return;
  const auto holes = engine.allocate<std::uint32_t>(removed.size);
  const auto fillers = engine.allocate<std::uint32_t>(removed.size);
  const InterruptionScope shield(nullptr);
  engine.run(removed.size,
             core::SubtractVoxels{removed, map.voxels.view(), model_for(map.method, map.options),
                                  map.gaussians.data(), holes.data()});
  std::vector<std::uint32_t> places = engine.to_host(holes);
  const auto emptied = static_cast<std::uint32_t>(
      places.size() - std::count(places.begin(), places.end(), core::kNone));
  const std::uint32_t size = map.size() - emptied;
  std::vector<bool> is_hole(emptied);  // Of the voxels beyond the new size.
  for (const std::uint32_t place : places) {
    if (place != core::kNone && place >= size) is_hole[place - size] = true;
  }
  std::uint32_t next = 0;
  for (std::uint32_t& place : places) {
    while (next < emptied && is_hole[next]) ++next;
    place = place < size ? size + next++ : core::kNone;
  }
  engine.upload(fillers.data(), places.data(), fillers.bytes());
  engine.run(removed.size, core::FillHoles{map.voxels.view(), map.gaussians.data(), holes.data(),
                                           fillers.data()});
  map.voxels.size = size;
  map.voxels.stale_keys += emptied;
}

}  // namespace

Map::Map(Engine& engine, MapHeader header, VoxelTable sums)
    : MapHeader(std::move(header)),
      voxels(std::move(sums)),
      gaussians(engine.allocate<core::Gaussian>(voxels.keys.size())) {
  device = engine.device();
  engine.run(size(), core::DeriveGaussians{model_for(method, options), voxels.sums.data(),
                                           gaussians.data()});
}

std::vector<Map> build_maps(CallScope& call, const std::vector<const Cloud*>& clouds, Method method,
                            const MapOptions& options, Lifetime lifetime) {
  for (const Cloud* cloud : clouds) covariances_for(call, *cloud, method);  // Stages of their own.
  const auto grid_for = [&](const Cloud& cloud) {
    return core::Grid::around(cloud.centre(), options.resolution, options.phase);
  };
  return call.timed(&StageTimes::map, [&] {
    std::vector<Map> maps;
    while (maps.size() < clouds.size()) {
      // Large clouds go one by one, because their groupings cost more memory than a wait is worth.
      std::vector<CloudCells> counted;
      std::size_t points = 0;
      for (std::size_t i = maps.size();
           i < clouds.size() && counted.size() < Engine::kMaxOpenCounts && points < kPointsPerWait;
           ++i) {
        counted.emplace_back(call.engine(), *clouds[i], Pose::Identity(), grid_for(*clouds[i]));
        points += clouds[i]->size();
      }
      for (CloudCells& cells : counted) {
        const Cloud& cloud = *clouds[maps.size()];
        Tile all = std::move(cells).summed(covariances_for(call, cloud, method),
                                           model_for(method, options), lifetime);
        MapHeader header;
        header.method = method;
        header.options = options;
        header.counts = all.counts;
        header.most_points = cloud.size();
        header.min_cloud_points = min_cloud_points(cloud, traits_of(method).target_covariances);
        header.grid = grid_for(cloud);
        maps.emplace_back(call.engine(), std::move(header), std::move(all.voxels));
      }
    }
    return maps;
  });
}

Map build_map(CallScope& call, const Cloud& cloud, Method method, const MapOptions& options,
              Lifetime lifetime) {
  return std::move(build_maps(call, {&cloud}, method, options, lifetime)[0]);
}

const Map& kept_map_of(CallScope& call, const Cloud& cloud, Method method,
                       const MapOptions& options) {
  struct Kept {
    Map map;
    SharedBuffer<core::Sym3> covariances;  // A copy of the cloud may have been given others.
  };
  const auto build = [&] {
    return std::make_shared<Kept>(
        Kept{build_map(call, cloud, method, options), cloud.given_covariances});
  };
  const auto suits = [&](const Kept& kept) {
    return kept.map.method == method && same_fields(kept.map.options, options) &&
           kept.covariances == cloud.given_covariances;
  };
  return call.obtain<Kept>(cloud.kept_map, build, suits).map;
}

void insert(CallScope& call, std::shared_ptr<Map>& map, const Cloud& cloud, const Pose& T_map_cloud,
            const std::string* tile_name) {
  const core::Sym3* covariances = covariances_for(call, cloud, map->method);
  map = call.timed(&StageTimes::map, [&] {
    // An empty map has no keys yet, so its grid can still be anchored at this cloud.
    const core::Grid grid =
        map->size() > 0 ? map->grid
                        : core::Grid::around(about_pivot(T_map_cloud, cloud.centre()).position,
                                             map->options.resolution, map->options.phase);
    decltype(map->tiles) entry;
    if (tile_name != nullptr) {
      Tile tile = CloudCells(call.engine(), cloud, T_map_cloud, grid)
                      .summed(covariances, model_for(map->method, map->options), Lifetime::Kept);
      entry.emplace(*tile_name, std::make_shared<const Tile>(std::move(tile)));
    }
    const std::size_t fewest =
        map->size() > 0 ? map->min_cloud_points
                        : min_cloud_points(cloud, traits_of(map->method).target_covariances);
    auto nothing_derived = std::make_shared<DerivedFromMap>();

    std::shared_ptr<Map> result = merged(call.engine(), map, cloud, covariances, T_map_cloud, grid);
    result->derived = std::move(nothing_derived);
    result->min_cloud_points = fewest;
    result->tiles.merge(entry);
    call.engine().wait();  // Another context may reuse the old map's memory once it is freed.
    return result;
  });
}

void remove_tile(CallScope& call, std::shared_ptr<Map>& map, const std::string& name) {
  map = call.timed(&StageTimes::map, [&] {
    const std::shared_ptr<const Tile> tile = map->tiles.at(name);
    auto nothing_derived = std::make_shared<DerivedFromMap>();
    // For a tile that is much of the map, a new table costs no more, and gives memory back.
    const bool in_place = is_sole_owner(map) && std::size_t{4} * tile->voxels.size < map->size();
    std::shared_ptr<Map> result = map;
    if (in_place) {
      subtract(call.engine(), *result, tile->voxels.view());
    } else {
      result = std::make_shared<Map>(
          call.engine(), static_cast<const MapHeader&>(*map),
          select_voxels(call.engine(), {map->voxels.view(), {}, tile->voxels.view()}, kGrowth));
    }
    result->derived = std::move(nothing_derived);
    result->counts = combined(result->counts, tile->counts, std::minus<>());
    result->tiles.erase(name);
    call.engine().wait();  // Another context may reuse the tile's memory once it is freed.
    return result;
  });
}

Map cropped(CallScope& call, const Map& map, core::Vec3d centre, double radius) {
  return call.timed(&StageTimes::map, [&] {
    const auto inside = [&](const VoxelTable& voxels, double growth) {
      return select_voxels(call.engine(), {voxels.view(), {}, {}, map.grid, centre, radius},
                           growth);
    };
    MapHeader header = map;
    for (auto& [name, tile] : header.tiles) {
      tile = std::make_shared<const Tile>(Tile{inside(tile->voxels, 1.0), tile->counts});
    }
    return Map(call.engine(), std::move(header), inside(map.voxels, kGrowth));
  });
}

std::size_t min_cloud_points(const Cloud& cloud, bool with_covariances) {
  constexpr int kMinForAPose = 3;
  const bool from_nearest =
      with_covariances && !cloud.given_covariances && cloud.options.covariance_radius == 0;
  return static_cast<std::size_t>(
      std::max(from_nearest ? cloud.options.covariance_neighbors : 0, kMinForAPose));
}

}  // namespace voxreg::detail
