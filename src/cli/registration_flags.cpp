#include "cli/registration_flags.hpp"

#include <initializer_list>

#include <voxreg/errors.hpp>

namespace voxreg::cli {
namespace {

/// A raw LiDAR scan is densest in the rings on the ground, which move with the sensor and hold the
/// voxel methods near "no motion". Thinning to this share of a voxel takes away their majority.
constexpr double kDownsampleOfResolution = 0.25;

/// `values` under the library's words for them.
template <typename T>
Choices<T> named(std::initializer_list<T> values) {
  Choices<T> choices;
  for (const T value : values) choices.emplace_back(to_string(value), value);
  return choices;
}

}  // namespace

RegistrationFlags::RegistrationFlags(Arguments arguments) : arguments_(arguments) {
  CloudOptions& cloud = options_.cloud;
  SolverOptions& solver = options_.solver;
  arguments.add_choice("--method", options_.method,
                       named({Method::Vgicp, Method::Ndt, Method::NdtD2d, Method::Gicp,
                              Method::PlaneIcp, Method::Icp}),
                       "How points are matched and scored");
  arguments.add_choice(
      "--neighbors", solver.neighbors,
      named({Neighbors::Direct1, Neighbors::Direct7, Neighbors::Direct27, Neighbors::Radius}),
      "Voxels per point; by default direct1 for vgicp and direct7 for both NDTs");
  arguments.add_number("--radius", "M", solver.radius, Range::Positive,
                       "Match voxels whose mean is this near; implies --neighbors radius");
  arguments.add_number("--resolution", "M", options_.map.resolution, Range::Positive, "Voxel edge");
  cloud.downsample = kDownsampleOfResolution * options_.map.resolution;
  arguments.add_number(
      "--downsample", "M", cloud.downsample, Range::NotNegative,
      "Keep one centroid per cell of this size, or with 0 every point; by default a "
      "quarter of the resolution for the voxel methods, else 0");
  arguments.add_number("--min-range", "M", cloud.min_range, Range::NotNegative,
                       "Leave out points nearer to their cloud's origin");
  arguments.add_number("--max-range", "M", cloud.max_range, Range::PositiveOrInfinite,
                       "Leave out points farther from their cloud's origin");
  arguments.add_number("--max-distance", "M", solver.max_correspondence_distance,
                       Range::PositiveOrInfinite, "Leave out pairs that are farther apart");
  arguments.add_choice<Kernel>("--kernel", solver.kernel,
                               {{"none", Kernel::None},
                                {"huber", Kernel::Huber},
                                {"cauchy", Kernel::Cauchy},
                                {"geman-mcclure", Kernel::GemanMcClure}},
                               "Robust kernel");
  arguments.add_number("--kernel-width", "W", solver.kernel_width, Range::Positive,
                       "In Mahalanobis distance; in metres for icp and plane-icp");
  arguments.add_choice<Optimizer>("--optimizer", solver.optimizer,
                                  {{"gauss-newton", Optimizer::GaussNewton},
                                   {"levenberg-marquardt", Optimizer::LevenbergMarquardt}},
                                  "How steps are taken");
  arguments.add_count("--max-iterations", solver.max_iterations, 1, "Give up after this many");
  arguments.add_choice("--backend", context_.backend,
                       named({Backend::Auto, Backend::Cpu, Backend::Cuda}),
                       "auto is the GPU when one works, else the CPU");
  arguments.add_choice("--reduction", solver.reduction,
                       named({Reduction::Thrust, Reduction::Fused}),
                       "How the GPU sums the per-point terms");
  arguments.add_count("--threads", context_.threads, 0, "CPU threads; 0 is every core");
}

Options RegistrationFlags::options() const {
  Options options = options_;
  if (arguments_.given("--radius") && !arguments_.given("--neighbors")) {
    options.solver.neighbors = Neighbors::Radius;
  }
  if (!arguments_.given("--downsample")) {
    options.cloud.downsample =
        uses_voxel_map(options.method) ? kDownsampleOfResolution * options.map.resolution : 0.0;
  }
  if (options.cloud.min_range >= options.cloud.max_range) {
    throw InvalidArgument("--min-range must be below --max-range");
  }
  return options;
}

}  // namespace voxreg::cli
