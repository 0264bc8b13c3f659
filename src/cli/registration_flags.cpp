#include "cli/registration_flags.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <voxreg/detail/enum_names.hpp>
#include <voxreg/detail/option_fields.hpp>
#include <voxreg/detail/quantile.hpp>
#include <voxreg/errors.hpp>

#include "io/text.hpp"

namespace voxreg::cli {
namespace {

/// The default downsampling cell over the voxel size. A raw LiDAR scan is densest in its ground
/// rings, which move with the sensor and would bias the voxel methods towards zero motion.
constexpr double kDownsampleOfResolution = 0.25;

/// Returns the enumerators for which `offered` is true, with the library's names for them.
template <typename Enum>
Choices<Enum> choices_of(bool (*offered)(Enum) = nullptr) {
  Choices<Enum> choices;
  for (std::size_t i = 0; i < std::size(detail::EnumTable<Enum>::kNames); ++i) {
    const auto value = static_cast<Enum>(i);
    if (offered == nullptr || offered(value)) choices.emplace_back(to_string(value), value);
  }
  return choices;
}

/// Adds the flag of a field in the table of options: `kernel_width` becomes --kernel-width.
template <typename T>
void add_field(Arguments& arguments, T& value, const detail::FieldInfo& info) {
  std::string flag = std::string("--") + info.name;
  std::replace(flag.begin(), flag.end(), '_', '-');
  std::string help = info.doc;
  help.pop_back();  // The other lines of the help end without a full stop.
  if constexpr (std::is_enum_v<T>) {
    arguments.add_choice(flag, value, choices_of<T>(), help);
  } else if constexpr (std::is_same_v<T, bool>) {
    arguments.add_flag(flag, value, help);
  } else if constexpr (std::is_same_v<T, int>) {
    arguments.add_count(flag, value, static_cast<int>(info.limits.least), help);
  } else if constexpr (std::is_same_v<T, double>) {
    const Range positive =
        info.limits.most == detail::kUnlimited ? Range::PositiveOrInfinite : Range::Positive;
    arguments.add_number(flag, info.flag_value, value,
                         info.limits.least > 0 ? positive : Range::NotNegative, help);
  }
}

}  // namespace

void add_context_flags(Arguments arguments, ContextOptions& options) {
  arguments.add_choice("--backend", options.backend, choices_of<Backend>(),
                       "auto is the GPU when one works, else the CPU");
  arguments.add_count("--threads", options.threads, 0, "CPU threads; 0 is every core");
}

RegistrationFlags::RegistrationFlags(Arguments arguments, Job job, Options defaults)
    : arguments_(arguments),
      job_(job),
      options_(std::move(defaults)),
      default_resolution_(options_.map.resolution),
      auto_resolution_(job == Job::Refine) {
  const auto methods = choices_of<Method>(job == Job::Align ? nullptr : uses_voxel_map);
  arguments.add_choice("--method", options_.method, methods, "How points are matched and scored");
  add_cloud_flags();
  if (job != Job::Map) add_solver_flags();
  add_context_flags(arguments, context_);
}

void RegistrationFlags::add_cloud_flags() {
  CloudOptions& cloud = options_.cloud;
  arguments_.add_number_or_auto(
      "--resolution", "M", options_.map.resolution, auto_resolution_,
      job_ == Job::Odometry
          ? "Voxel edge. Unless this, --downsample or --radius is given, sizes suit the scans"
          : "Voxel edge; auto suits it to the clouds' extent and spacing");
  if (job_ == Job::Odometry) arguments_.show_default("--resolution", "auto");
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
  arguments_.add_choice("--neighbors", solver.neighbors, choices_of<Neighbors>([](Neighbors n) {
                          return n != Neighbors::Auto && n != Neighbors::CellRadius;
                        }),
                        "Voxels per point; by default direct1 for vgicp and direct7 for both NDTs");
  arguments_.add_number("--radius", "M", solver.radius, Range::Positive,
                        "Match voxels whose mean is this near; implies --neighbors radius. "
                        "The default scales with the resolution");
  Locks& locks = solver.locks;
  if (job_ != Job::Refine)
    arguments_.add_set("--lock",
                       {{"x", &locks.x},
                        {"y", &locks.y},
                        {"z", &locks.z},
                        {"roll", &locks.roll},
                        {"pitch", &locks.pitch},
                        {"yaw", &locks.yaw}},
                       "Degrees of freedom that stay at the guess, in the target's axes");
  detail::for_each_field(solver, [&](auto member, const detail::FieldInfo& info) {
    if (info.flag_value != nullptr) add_field(arguments_, solver.*member, info);
  });
  arguments_.add_flag("--no-retry", no_retry_, "Do not solve again when a pose fails its check");
}

Options RegistrationFlags::options() const {
  return completed(options_);
}

bool RegistrationFlags::leaves_sizes_open() const {
  return (auto_resolution_ || !arguments_.given("--resolution")) &&
         !arguments_.given("--downsample") && !arguments_.given("--radius");
}

double RegistrationFlags::suggest_resolution(Context& context, const PointView& target,
                                             const PointView& source) const {
  CloudOptions cloud = options_.cloud;
  if (!arguments_.given("--downsample")) cloud.downsample = 0.0;
  return context.suggest_resolution(context.prepare(target, cloud), context.prepare(source, cloud));
}

Options RegistrationFlags::options_for(Context& context, const PointView& target,
                                       const PointView& source) const {
  Options options = options_;
  if (auto_resolution_) options.map.resolution = suggest_resolution(context, target, source);
  return completed(options);
}

Options RegistrationFlags::options_for(Context& context, const ScanSource& scans,
                                       std::size_t samples) const {
  Options options = options_;
  samples = auto_resolution_ ? std::min(samples, scans.names().size()) : 0;
  std::vector<double> sizes;
  for (std::size_t i = 0; i < samples; ++i) {
    const Scan scan = scans.read(i * scans.names().size() / samples);
    const PointView points = scan.cloud.view();
    if (points.count > 0) sizes.push_back(suggest_resolution(context, points, points));
  }
  if (!sizes.empty()) options.map.resolution = detail::median(sizes);
  return completed(options);
}

Options RegistrationFlags::options_for(const VoxelMap& target) const {
  Options options = options_;
  options.method = target.method();
  options.map = target.options();
  if (arguments_.given("--method") && options_.method != options.method) {
    throw InvalidArgument(std::string("--method contradicts the map, which was built for ") +
                          to_string(options.method));
  }
  if (arguments_.given("--resolution") && !auto_resolution_ &&
      options_.map.resolution != options.map.resolution) {
    std::string message = "--resolution contradicts the map, whose voxels are ";
    io::append_number(message, options.map.resolution);
    throw InvalidArgument(message + " m");
  }
  return completed(options);
}

Options RegistrationFlags::completed(Options options) const {
  options.solver.retry = !no_retry_;
  // Scale the lengths that have no flag, so that a scene gives the same pose in any unit.
  const double scale = options.map.resolution / default_resolution_;
  for (double* area : {&options.cloud.eigenvalue_floor, &options.map.eigenvalue_floor})
    *area = std::clamp(*area * scale * scale, detail::kArea.least, detail::kArea.most);
  options.solver.translation_tolerance *= scale;
  if (!arguments_.given("--radius"))
    options.solver.radius =
        std::clamp(options.solver.radius * scale, detail::kLength.least, detail::kLength.most);
  if (arguments_.given("--radius") && !arguments_.given("--neighbors")) {
    options.solver.neighbors = Neighbors::Radius;
  }
  if (job_ != Job::Odometry && !arguments_.given("--downsample")) {
    options.cloud.downsample =
        uses_voxel_map(options.method) ? kDownsampleOfResolution * options.map.resolution : 0.0;
  } else if (!arguments_.given("--downsample")) {
    options.cloud.downsample *= std::min(scale, 1.0);
  }
  if (job_ == Job::Odometry && auto_resolution_ && !leaves_sizes_open())
    throw InvalidArgument("--resolution auto also chooses --downsample and --radius here");
  if (options.cloud.min_range >= options.cloud.max_range) {
    throw InvalidArgument("--min-range must be below --max-range");
  }
  return options;
}

}  // namespace voxreg::cli
