#include <string>

#include <voxreg/detail/enum_names.hpp>

#include "python/field.hpp"

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

/// Binds an enum from its table of names. Its `str` is the word that the command uses.
template <typename Enum>
void bind_enum(nb::module_& module, const char* name, const char* doc) {
  nb::enum_<Enum> type(module, name, doc);
  type.attr("__str__") =
      nb::cpp_function([](Enum value) { return to_string(value); }, nb::is_method());
  int number = 0;
  for (const detail::EnumName& entry : detail::EnumTable<Enum>::kNames) {
    const bool keyword = entry.identifier == std::string("None");
    type.value(keyword ? "None_" : entry.identifier, static_cast<Enum>(number++),
               *entry.doc != 0 ? entry.doc : nullptr);
  }
}

}  // namespace

void bind_enums(nb::module_& module) {
  bind_enum<Backend>(module, "Backend", "Where the work runs.");
  bind_enum<Method>(module, "Method", "How points are matched and scored.");
  bind_enum<Neighbors>(module, "Neighbors", "The voxels that a point is compared with.");
  bind_enum<Regularization>(module, "Regularization", "What is done to a point's covariance.");
  bind_enum<Accumulation>(module, "Accumulation", "How a VGICP voxel combines its Gaussians.");
  bind_enum<Optimizer>(module, "Optimizer", "How steps are taken.");
  bind_enum<Kernel>(module, "Kernel", "The robust kernel.");
  bind_enum<Reduction>(module, "Reduction", "How the GPU sums the per-point terms.");
  bind_enum<CpuSearch>(module, "CpuSearch", "The CPU backend's nearest-neighbour search.");
  bind_enum<Status>(module, "Status", "How a registration ended.");
  bind_enum<TrackingState>(module, "TrackingState", "How far a followed pose can be trusted.");

  module.def("describe", &describe, "status"_a.noconvert(),
             "One sentence on what `status` means and what to try.");
  module.def(
      "uses_voxel_map",
      [](nb::handle method) { return uses_voxel_map(Member<Method>::read(method, "method")); },
      "method"_a, nb::sig("def uses_voxel_map(method: Method | str) -> bool"),
      "Whether `method` matches against a `VoxelMap` rather than against nearest points.");
}

}  // namespace voxreg::python
