#include <voxreg/enums.hpp>

#include "python/field.hpp"

namespace voxreg::python {

namespace {

using nb::literals::operator""_a;

/// An enum whose `str` is the word that the command uses.
template <typename Enum>
nb::enum_<Enum> worded(nb::module_& module, const char* name, const char* doc) {
  nb::enum_<Enum> type(module, name, doc);
  type.attr("__str__") =
      nb::cpp_function([](Enum value) { return to_string(value); }, nb::is_method());
  return type;
}

void bind_choices(nb::module_& module) {
  worded<Backend>(module, "Backend", "Where the work runs.")
      .value("Auto", Backend::Auto, "The GPU when one works, else the CPU.")
      .value("Cpu", Backend::Cpu)
      .value("Cuda", Backend::Cuda);

  worded<Method>(module, "Method", "How points are matched and scored.")
      .value("Vgicp", Method::Vgicp, "Points with covariances against voxels of covariances.")
      .value("Ndt", Method::Ndt, "Points against voxel distributions, with PCL's score.")
      .value("NdtD2d", Method::NdtD2d, "The source's voxel distributions against the target's.")
      .value("Gicp", Method::Gicp, "Nearest points, with both covariances.")
      .value("PlaneIcp", Method::PlaneIcp, "Nearest points, along the target's normal.")
      .value("Icp", Method::Icp, "Nearest points.");

  worded<Neighbors>(module, "Neighbors", "The voxels that a point is compared with.")
      .value("Auto", Neighbors::Auto, "`Direct1` for VGICP, `Direct7` for both NDTs.")
      .value("Direct1", Neighbors::Direct1, "The voxel that holds the point.")
      .value("Direct7", Neighbors::Direct7, "That and the six that share a face.")
      .value("Direct27", Neighbors::Direct27, "The whole 3 x 3 x 3 block.")
      .value("Radius", Neighbors::Radius, "Those whose mean is within `radius` metres.")
      .value("CellRadius", Neighbors::CellRadius, "Those within `radius` / resolution cells.");

  // `None` is a keyword in Python.
  worded<Regularization>(module, "Regularization", "What is done to a point's covariance.")
      .value("None_", Regularization::None)
      .value("MinEig", Regularization::MinEig, "Eigenvalues are raised to `eigenvalue_floor`.")
      .value("NormalizedMinEig", Regularization::NormalizedMinEig,
             "Eigenvalues are divided by the largest, then raised to 0.001.")
      .value("Plane", Regularization::Plane, "Eigenvalues become 0.001, 1, 1.")
      .value("Frobenius", Regularization::Frobenius, "Scaled by the norm of its inverse.");

  worded<Accumulation>(module, "Accumulation", "How a VGICP voxel combines its Gaussians.")
      .value("Additive", Accumulation::Additive, "The mean of the means and of the covariances.")
      .value("Multiplicative", Accumulation::Multiplicative, "Their product.");

  worded<Optimizer>(module, "Optimizer", "How steps are taken.")
      .value("GaussNewton", Optimizer::GaussNewton)
      .value("LevenbergMarquardt", Optimizer::LevenbergMarquardt, "More cautious, and slower.");

  worded<Kernel>(module, "Kernel", "The robust kernel.")
      .value("None_", Kernel::None)
      .value("Huber", Kernel::Huber)
      .value("Cauchy", Kernel::Cauchy)
      .value("GemanMcClure", Kernel::GemanMcClure);

  worded<Reduction>(module, "Reduction", "How the GPU sums the per-point terms.")
      .value("Thrust", Reduction::Thrust, "One Thrust call per iteration.")
      .value("Fused", Reduction::Fused, "The whole optimiser loop in one kernel.");

  worded<CpuSearch>(module, "CpuSearch", "The CPU backend's nearest-neighbour search.")
      .value("BoxTree", CpuSearch::BoxTree, "The faster one.")
      .value("Nanoflann", CpuSearch::Nanoflann, "Needs a build with nanoflann.");
}

}  // namespace

void bind_enums(nb::module_& module) {
  bind_choices(module);

  auto status = worded<Status>(module, "Status", "How a registration ended.");
  const auto add = [&](const char* name, Status value) {
    status.value(name, value, describe(value));
  };
  add("Converged", Status::Converged);
  add("IterationLimit", Status::IterationLimit);
  add("NoOverlap", Status::NoOverlap);
  add("TooFewPoints", Status::TooFewPoints);
  add("SparseVoxels", Status::SparseVoxels);
  add("PoorFit", Status::PoorFit);
  add("NoProgress", Status::NoProgress);
  add("OutsideSearch", Status::OutsideSearch);
  add("Ambiguous", Status::Ambiguous);

  module.def("describe", &describe, "status"_a.noconvert(),
             "One sentence on what `status` means and what to try.");
  module.def(
      "uses_voxel_map",
      [](nb::handle method) { return uses_voxel_map(Member<Method>::read(method, "method")); },
      "method"_a, nb::sig("def uses_voxel_map(method: Method | str) -> bool"),
      "Whether `method` matches against a `VoxelMap` rather than against nearest points.");
}

}  // namespace voxreg::python
