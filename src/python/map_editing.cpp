// The methods of `Context` that make, change, save and load maps.

#include <filesystem>

#include "python/context.hpp"

namespace voxreg::python {

namespace {

struct Path : nb::object {
  NB_OBJECT_DEFAULT(Path, object, "str | os.PathLike[str]", is_anything)
};

std::filesystem::path read_path(const Path& path) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&bytes)) == 0) throw nb::python_error();
  return nb::steal<nb::bytes>(bytes).c_str();
}

std::unique_ptr<SharedMap> build_map(const SharedContext& self, const PreparedCloud& cloud,
                                     Copied<Options> options) {
  return share(
      self.run([&](Context& context) { return context.build_map(cloud, or_default(options)); }),
      self.place().device);
}

void insert(const SharedContext& self, SharedMap& map, const PreparedCloud& cloud,
            const std::optional<ArrayLike>& T_map_cloud) {
  const Pose pose = pose_or_identity(T_map_cloud, "T_map_cloud");
  map.edit(self, [&](Context& context, VoxelMap& held) { context.insert(held, cloud, pose); });
}

void add_tile(const SharedContext& self, SharedMap& map, const std::string& name,
              const PreparedCloud& cloud, const std::optional<ArrayLike>& T_map_cloud) {
  const Pose pose = pose_or_identity(T_map_cloud, "T_map_cloud");
  map.edit(self,
           [&](Context& context, VoxelMap& held) { context.add_tile(held, name, cloud, pose); });
}

void remove_tile(const SharedContext& self, SharedMap& map, const std::string& name) {
  map.edit(self, [&](Context& context, VoxelMap& held) { context.remove_tile(held, name); });
}

void crop(const SharedContext& self, SharedMap& map, const ArrayLike& center, double radius) {
  const Eigen::Vector3d point(read_numbers(center, {3}, "the center").data());
  map.edit(self, [&](Context& context, VoxelMap& held) { context.crop(held, point, radius); });
}

void save_map(const SharedContext& self, SharedMap& map, const Path& path) {
  const std::filesystem::path file = read_path(path);
  map.read(self, [&](Context& context, const VoxelMap& held) { context.save_map(held, file); });
}

std::unique_ptr<SharedMap> load_map(const SharedContext& self, const Path& path) {
  const std::filesystem::path file = read_path(path);
  return share(self.run([&](Context& context) { return context.load_map(file); }),
               self.place().device);
}

nb::bytes map_to_bytes(const SharedContext& self, SharedMap& map) {
  const std::string bytes = map.read(
      self, [](Context& context, const VoxelMap& held) { return context.map_to_bytes(held); });
  return nb::bytes(bytes.data(), bytes.size());
}

std::unique_ptr<SharedMap> map_from_bytes(const SharedContext& self, const nb::bytes& data) {
  const std::string_view bytes(data.c_str(), data.size());
  return share(self.run([&](Context& context) { return context.map_from_bytes(bytes); }),
               self.place().device);
}

}  // namespace

void bind_map_editing(ContextClass& type) {
  type.def("build_map", &build_map, "cloud"_a, "options"_a = nb::none(),
           "Reads `options.method`, which must be a voxel method, and `options.map`.")
      .def("insert", &insert, "map"_a, "cloud"_a, "T_map_cloud"_a = nb::none(),
           "Adds a cloud's points to the map. The order of insertions does not matter.")
      .def("add_tile", &add_tile, "map"_a, "name"_a, "cloud"_a, "T_map_cloud"_a = nb::none(),
           "As `insert`, but under a new name by which the points can be taken out again, exactly.")
      .def("remove_tile", &remove_tile, "map"_a, "name"_a, "Takes a tile's points out of the map.")
      .def("crop", &crop, "map"_a, "center"_a, "radius"_a,
           "Drops the voxels whose middle is more than `radius` metres from `center`.")
      .def("save_map", &save_map, "map"_a, "path"_a,
           "Writes the map with its options and tiles. A failure leaves an old file whole.")
      .def("load_map", &load_map, "path"_a, "Reads a map that either backend wrote.")
      .def("map_to_bytes", &map_to_bytes, "map"_a, "The bytes that `save_map` would write.")
      .def("map_from_bytes", &map_from_bytes, "data"_a, "Reads the bytes of a saved map.");
}

}  // namespace voxreg::python
