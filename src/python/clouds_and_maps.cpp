// The bindings of `PreparedCloud` and `VoxelMap`, and the serialisation of a map.

#include <string>

#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <voxreg/errors.hpp>

#include "python/shared_map.hpp"

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

/// Creates a context to read a map with, since a map may outlive every context on its device.
Context context_on(int device) {
  ContextOptions options;
  options.backend = device == Place::kHost ? Backend::Cpu : Backend::Cuda;
  options.device = device == Place::kHost ? 0 : device;
  options.threads = 1;
  return Context(options);
}

nb::bytes encode(const SharedMap& self) {
  const SharedMap::Held held = self.copy();
  const std::string bytes =
      without_gil([&] { return context_on(held.device).map_to_bytes(held.map); });
  return nb::bytes(bytes.data(), bytes.size());
}

std::unique_ptr<SharedMap> decode(const nb::bytes& state) {
  const std::string_view bytes(state.c_str(), state.size());
  return without_gil([&] {
    try {
      // A context reserves memory in large blocks, so small maps share one, which is never freed.
      constexpr std::size_t kSmallMap = std::size_t{4} << 20U;
      static auto* const shared = new Context(context_on(Place::kHost));
      return share(bytes.size() < kSmallMap ? shared->map_from_bytes(bytes)
                                            : context_on(Place::kHost).map_from_bytes(bytes),
                   Place::kHost);
    } catch (const InvalidArgument& error) {
      throw FileError("the pickle", error.what());
    }
  });
}

void bind_cloud(nb::module_& module) {
  nb::class_<PreparedCloud>(module, "PreparedCloud", nb::is_final(),
                            "Filtered points in a backend's memory, made by `Context.prepare` or a "
                            "filter. It never changes, and any context of the same backend and "
                            "device may read it, from any thread.")
      .def(nb::init<>(), "No points.")
      .def_prop_ro("size", &PreparedCloud::size, "Its number of points.")
      .def_prop_ro("counts", &PreparedCloud::counts, "What became of the input points.")
      .def_prop_ro("attribute_count", &PreparedCloud::attribute_count, "Attributes per point.")
      .def("__len__", &PreparedCloud::size)
      .def("__copy__", [](const PreparedCloud& self) { return self; })
      .def("__deepcopy__", [](const PreparedCloud& self, nb::handle /*memo*/) { return self; })
      .def("__repr__", [](const PreparedCloud& self) {
        return "<PreparedCloud of " + std::to_string(self.size()) + " points>";
      });
}

void bind_map(nb::module_& module) {
  const auto size = [](const SharedMap& self) { return self.copy().map.size(); };
  nb::class_<SharedMap>(module, "VoxelMap", nb::is_final(),
                        "Gaussian voxels for one method, made by `Context.build_map` or "
                        "`Context.load_map`. `copy.copy` is cheap, and gives a map that changes "
                        "apart. It moves to the backend of the context that uses it.")
      .def(nb::init<>(), "No voxels.")
      .def_prop_ro("size", size, "Occupied voxels.")
      .def_prop_ro(
          "counts", [](const SharedMap& self) { return self.copy().map.counts(); },
          "The points that were put in, less those of removed tiles.")
      .def_prop_ro(
          "method", [](const SharedMap& self) { return self.copy().map.method(); },
          "The method that it was built for.")
      .def_prop_ro(
          "options", [](const SharedMap& self) { return self.copy().map.options(); },
          "A copy of the options that it was built with.")
      .def_prop_ro(
          "tiles", [](const SharedMap& self) { return self.copy().map.tiles(); },
          "Its tiles' names, sorted.")
      .def("__len__", size)
      .def("__repr__",
           [](const SharedMap& self) {
             const VoxelMap map = self.copy().map;
             return nb::str("<VoxelMap of {} voxels of {} m for {}>")
                 .format(map.size(), map.options().resolution, to_string(map.method()));
           })
      .def("__copy__",
           [](const SharedMap& self) { return std::make_unique<SharedMap>(self.copy()); })
      .def(
          "__deepcopy__",
          [](const SharedMap& self, nb::handle /*memo*/) {
            return std::make_unique<SharedMap>(self.copy());
          },
          "memo"_a)
      .def(
          "__reduce__",
          [](const SharedMap& self) {
            const nb::object load = nb::module_::import_("voxreg._pickling").attr("load_map");
            return nb::make_tuple(load, nb::make_tuple(encode(self)));
          },
          nb::sig("def __reduce__(self) -> tuple[object, ...]"));
  module.def("decode_map", &decode, "state"_a, "The map that a pickle holds, on the CPU.");
}

}  // namespace

VoxelMap& SharedMap::moved_to(Context& context, int device) {
  if (device != held_.device) {
    held_ = {context.map_from_bytes(context_on(held_.device).map_to_bytes(held_.map)), device};
  }
  return held_.map;
}

void bind_clouds_and_maps(nb::module_& module) {
  bind_cloud(module);
  bind_map(module);
}

}  // namespace voxreg::python
