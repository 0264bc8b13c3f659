#include "pipeline/map_storage.hpp"

#include <algorithm>

namespace voxreg::detail {

namespace {

io::StoredLayer download(Engine& engine, const std::string& name, const PointCounts& counts,
                         const Layer& layer) {
  return {name, counts, engine.to_host(layer.keys.data(), layer.size),
          engine.to_host(layer.sums.data(), layer.size)};
}

Layer upload(Engine& engine, const io::StoredLayer& stored) {
  const auto size =
      static_cast<std::uint32_t>(std::min<std::size_t>(stored.keys.size(), core::kNone));
  Layer layer(engine, size, size);
  const auto keys = engine.from_host(stored.keys.data(), size);
  const auto sums = engine.from_host(stored.sums.data(), size);
  engine.run(size, core::CopyVoxels{{{}, keys.data(), sums.data(), size}, layer.view()});
  return layer;
}

}  // namespace

io::StoredMap download_map(Engine& engine, const Map& map) {
  io::StoredMap stored{map.method, map.options, map.fewest_points, map.grid.anchor, {}};
  stored.layers.push_back(download(engine, {}, map.counts, map.voxels));
  for (const auto& [name, tile] : map.tiles)
    stored.layers.push_back(download(engine, name, tile->counts, tile->voxels));
  return stored;
}

Map upload_map(Engine& engine, const io::StoredMap& stored) {
  MapHeader header;
  header.method = stored.method;
  header.options = stored.options;
  header.counts = stored.layers.front().counts;
  header.fewest_points = stored.fewest_points;
  header.grid = core::Grid::around({}, stored.options.resolution, stored.options.phase);
  header.grid.anchor = stored.anchor;
  for (auto layer = stored.layers.begin() + 1; layer != stored.layers.end(); ++layer) {
    header.tiles[layer->name] =
        std::make_shared<const Tile>(Tile{upload(engine, *layer), layer->counts});
  }
  return {engine, std::move(header), upload(engine, stored.layers.front())};
}

}  // namespace voxreg::detail
