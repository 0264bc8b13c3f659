#include "pipeline/map/map_storage.hpp"

#include <algorithm>

#include <algorithm>

namespace voxreg::detail {

namespace {

StoredTable download(Engine& engine, const std::string& name, const PointCounts& counts,
                     const VoxelTable& table) {
  return {name, counts, engine.to_host(table.keys.data(), table.size),
          engine.to_host(table.sums.data(), table.size)};
}

VoxelTable upload(Engine& engine, const StoredTable& stored) {
  const auto size =
      static_cast<std::uint32_t>(std::min<std::size_t>(stored.keys.size(), core::kNone));
  VoxelTable table(engine, size, size);
  const auto keys = engine.from_host(stored.keys.data(), size);
  const auto sums = engine.from_host(stored.sums.data(), size);
  engine.run(size, core::CopyVoxels{{{}, keys.data(), sums.data(), size}, table.view()});
  return table;
}

}  // namespace

StoredMap download_map(Engine& engine, const Map& map) {
  StoredMap stored{map.method, map.options, map.min_cloud_points, map.grid.anchor, {}};
  stored.tables.push_back(download(engine, {}, map.counts, map.voxels));
  for (const auto& [name, tile] : map.tiles)
    stored.tables.push_back(download(engine, name, tile->counts, tile->voxels));
  return stored;
}

Map upload_map(Engine& engine, const StoredMap& stored) {
  MapHeader header;
  header.method = stored.method;
  header.options = stored.options;
  header.counts = stored.tables.front().counts;
  for (const core::VoxelSums& sums : stored.tables.front().sums)
    header.most_points = std::max<std::uint64_t>(header.most_points, sums.count);
  header.min_cloud_points = stored.min_cloud_points;
  header.grid = core::Grid::around({}, stored.options.resolution, stored.options.phase);
  header.grid.anchor = stored.anchor;
  for (auto table = stored.tables.begin() + 1; table != stored.tables.end(); ++table) {
    header.tiles[table->name] =
        std::make_shared<const Tile>(Tile{upload(engine, *table), table->counts});
  }
  return {engine, std::move(header), upload(engine, stored.tables.front())};
}

}  // namespace voxreg::detail
