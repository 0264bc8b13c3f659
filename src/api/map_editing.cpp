// The calls that change, save and load a map.

#include "api/context_state.hpp"
#include "api/validation.hpp"
#include "io/atomic_file.hpp"
#include "io/read_file.hpp"
#include "pipeline/map/map_storage.hpp"

namespace voxreg {

namespace {

using detail::CallScope;
using detail::Cloud;
using detail::Map;

/// The return value is a dummy, because `State::run` needs a non-void result.
bool insert_into(CallScope& call, std::shared_ptr<Map>& map, const Cloud& cloud, const Pose& pose,
                 const std::string* tile) {
  if (!map) map = std::make_shared<Map>(detail::build_map(call, {}, Method::Vgicp, Map().options));
  detail::insert(call, map, cloud, pose, tile);
  return true;
}

/// Throws `InvalidArgument` unless `bytes` hold a map that can be used.
detail::StoredMap parse_map(std::string_view bytes) {
  detail::StoredMap stored = detail::decode_map(bytes);
  if (!uses_voxel_map(stored.method)) throw InvalidArgument("the map's method is unknown");
  try {
    detail::validate(stored.options);
    if (std::min(stored.options.resolution, stored.options.eigenvalue_floor) == kAuto)
      throw InvalidArgument("sizes are not set");
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(std::string("the map's ") + error.what());
  }
  return stored;
}

}  // namespace

void Context::insert(VoxelMap& map, const PreparedCloud& cloud, const Pose& T_map_cloud) {
  state().readable(map, "the map");
  const Cloud& points = state().readable(cloud, "the cloud");
  const Pose pose = detail::validated_pose(T_map_cloud, "T_map_cloud");
  state().run([&](CallScope& call) { return insert_into(call, map.map_, points, pose, nullptr); });
}

void Context::add_tile(VoxelMap& map, const std::string& name, const PreparedCloud& cloud,
                       const Pose& T_map_cloud) {
  if (name.empty()) throw InvalidArgument("a tile's name must not be empty");
  if (state().readable(map, "the map").tiles.count(name) > 0) {
    throw InvalidArgument("the map already has a tile named " + name);
  }
  const Cloud& points = state().readable(cloud, "the cloud");
  const Pose pose = detail::validated_pose(T_map_cloud, "T_map_cloud");
  state().run([&](CallScope& call) { return insert_into(call, map.map_, points, pose, &name); });
}

void Context::remove_tile(VoxelMap& map, const std::string& name) {
  const Map& held = state().readable(map, "the map");
  if (held.tiles.count(name) == 0) throw InvalidArgument("the map has no tile named " + name);
  state().run([&](CallScope& call) {
    detail::remove_tile(call, map.map_, name);
    return true;
  });
}

void Context::crop(VoxelMap& map, const Eigen::Vector3d& center, double radius) {
  const Map& held = state().readable(map, "the map");
  if (!center.allFinite()) throw InvalidArgument("the center is not finite");
  if (!(radius >= 0)) throw InvalidArgument("the radius must be at least 0");
  map.map_ = std::make_shared<Map>(state().run([&](CallScope& call) {
    return detail::cropped(call, held, {center.x(), center.y(), center.z()}, radius);
  }));
}

std::string Context::map_to_bytes(const VoxelMap& map) {
  const Map& held = state().readable(map, "the map");
  return detail::encode_map(
      state().run([&](CallScope& call) { return detail::download_map(call.engine(), held); }));
}

VoxelMap Context::map_from_bytes(std::string_view bytes) {
  const detail::StoredMap stored = parse_map(bytes);
  VoxelMap map;
  map.map_ = std::make_shared<Map>(
      state().run([&](CallScope& call) { return detail::upload_map(call.engine(), stored); }));
  return map;
}

void Context::save_map(const VoxelMap& map, const std::filesystem::path& path) {
  const Map& held = state().readable(map, "the map");
  const detail::StoredMap stored =
      state().run([&](CallScope& call) { return detail::download_map(call.engine(), held); });
  io::write_atomically(path, [&](const io::Sink& write) { detail::encode_map(stored, write); });
}

VoxelMap Context::load_map(const std::filesystem::path& path) {
  static_cast<void>(state());  // Checked first, so a moved-from context is not a `FileError`.
  try {
    return io::parse_file(path, [&](std::string_view bytes) { return map_from_bytes(bytes); });
  } catch (const InvalidArgument& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace voxreg
