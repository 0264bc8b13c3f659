#include "cli/registration_flags.hpp"

#include <initializer_list>
#include <utility>

#include <voxreg/errors.hpp>

#include "io/text.hpp"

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

void add_context_flags(Arguments arguments, ContextOptions& options) {
  arguments.add_choice("--backend", options.backend,
                       named({Backend::Auto, Backend::Cpu, Backend::Cuda}),
                       "auto is the GPU when one works, else the CPU");
  arguments.add_count("--threads", options.threads, 0, "CPU threads; 0 is every core");
}

RegistrationFlags::RegistrationFlags(Arguments arguments, Job job, Options defaults)
    : arguments_(arguments), job_(job), options_(std::move(defaults)) {
  Choices<Method> methods = named({Method::Vgicp, Method::Ndt, Method::NdtD2d});
  if (job == Job::Align) {
    for (const auto& nearest : named({Method::Gicp, Method::PlaneIcp, Method::Icp})) {
      methods.push_back(nearest);
    }
  }
  arguments.add_choice("--method", options_.method, methods, "How points are matched and scored");
  add_cloud_flags();
  if (job != Job::Map) add_solver_flags();
  add_context_flags(arguments, context_);
}

void RegistrationFlags::add_cloud_flags() {
  CloudOptions& cloud = options_.cloud;
  arguments_.add_number("--resolution", "M", options_.map.resolution, Range::Positive,
                        "Voxel edge");
  std::string help = "Keep one centroid per cell of this size, or with 0 every point";
  if (job_ != Job::Odometry) {
    cloud.downsample = kDownsampleOfResolution * options_.map.resolution;
    help += "; by default a quarter of the resolution for the voxel methods, else 0";
  }
  arguments_.add_number("--downsample", "M", cloud.downsample, Range::NotNegative, help);
  arguments_.add_number("--min-range", "M", cloud.min_range, Range::NotNegative,
                        "Leave out points nearer to their cloud's origin");
  arguments_.add_number("--max-range", "M", cloud.max_range, Range::PositiveOrInfinite,
                        "Leave out points farther from their cloud's origin");
}

void RegistrationFlags::add_solver_flags() {
  SolverOptions& solver = options_.solver;
  arguments_.add_choice(
      "--neighbors", solver.neighbors,
      named({Neighbors::Direct1, Neighbors::Direct7, Neighbors::Direct27, Neighbors::Radius}),
      "Voxels per point; by default direct1 for vgicp and direct7 for both NDTs");
  arguments_.add_number("--radius", "M", solver.radius, Range::Positive,
                        "Match voxels whose mean is this near; implies --neighbors radius");
  arguments_.add_number("--max-correspondence-distance", "M", solver.max_correspondence_distance,
                        Range::PositiveOrInfinite, "Leave out pairs that are farther apart");
  arguments_.add_choice("--kernel", solver.kernel,
                        named({Kernel::None, Kernel::Huber, Kernel::Cauchy, Kernel::GemanMcClure}),
                        "Robust kernel");
  arguments_.add_number("--kernel-width", "W", solver.kernel_width, Range::Positive,
                        "In Mahalanobis distance; in metres for icp and plane-icp");
  arguments_.add_choice("--optimizer", solver.optimizer,
                        named({Optimizer::GaussNewton, Optimizer::LevenbergMarquardt}),
                        "How steps are taken");
  arguments_.add_count("--max-iterations", solver.max_iterations, 1, "Give up after this many");
  Locks& locks = solver.locks;
  arguments_.add_set("--lock",
                     {{"x", &locks.x},
                      {"y", &locks.y},
                      {"z", &locks.z},
                      {"roll", &locks.roll},
                      {"pitch", &locks.pitch},
                      {"yaw", &locks.yaw}},
                     "Degrees of freedom that stay at the guess, in the target's axes");
  arguments_.add_flag("--hold-degenerate", solver.hold_degenerate,
                      "Keep directions that the scene barely constrains at the guess");
  arguments_.add_choice("--reduction", solver.reduction,
                        named({Reduction::Thrust, Reduction::Fused}),
                        "How the GPU sums the per-point terms");
}

Options RegistrationFlags::options() const {
  return completed(options_);
}

Options RegistrationFlags::options_for(const VoxelMap& target) const {
  Options options = options_;
  options.method = target.method();
  options.map = target.options();
  if (arguments_.given("--method") && options_.method != options.method) {
    throw InvalidArgument(std::string("--method contradicts the map, which was built for ") +
                          to_string(options.method));
  }
  if (arguments_.given("--resolution") && options_.map.resolution != options.map.resolution) {
    std::string message = "--resolution contradicts the map, whose voxels are ";
    io::append_number(message, options.map.resolution);
    throw InvalidArgument(message + " m");
  }
  return completed(options);
}

Options RegistrationFlags::completed(Options options) const {
  if (arguments_.given("--radius") && !arguments_.given("--neighbors")) {
    options.solver.neighbors = Neighbors::Radius;
  }
  if (job_ != Job::Odometry && !arguments_.given("--downsample")) {
    options.cloud.downsample =
        uses_voxel_map(options.method) ? kDownsampleOfResolution * options.map.resolution : 0.0;
  }
  if (options.cloud.min_range >= options.cloud.max_range) {
    throw InvalidArgument("--min-range must be below --max-range");
  }
  return options;
}

}  // namespace voxreg::cli
