#include "cli/registration_flags.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <voxreg/detail/enum_names.hpp>
#include <voxreg/detail/option_fields.hpp>
#include <voxreg/detail/quantile.hpp>
#include <voxreg/detail/sizes.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/io/mesh.hpp>

#include "io/sequence/sequence_state.hpp"
#include "io/text.hpp"

namespace voxreg::cli {
namespace {

/// Adds the flag of a field in the table of options: `kernel_width` becomes --kernel-width.
template <typename T>
void add_field(CLI::App& app, T& value, const detail::FieldInfo& info) {
  std::string flag = std::string("--") + info.name;
  std::replace(flag.begin(), flag.end(), '_', '-');
  std::string help = info.doc;
  help.pop_back();  // The other lines of the help end without a full stop.
  if constexpr (std::is_enum_v<T>) {
    add_choice(app, flag, value, choices_of<T>(), help);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (value) help += "; the default";
    app.add_flag(value ? flag + ",!--no-" + flag.substr(2) : flag, value, help);
  } else if constexpr (std::is_arithmetic_v<T>) {
    add_number(app, flag, info.flag_value, value, info.limits, help);
  }
}

}  // namespace

void add_context_flags(CLI::App& app, ContextOptions& options) {
  add_choice(app, "--backend", options.backend, choices_of<Backend>(),
             "auto is the GPU when one works, else the CPU");
  add_number(app, "--threads", "N", options.threads, {0, INT_MAX}, "CPU threads; 0 is every core");
}

RegistrationFlags::RegistrationFlags(CLI::App& app, Job job, Options defaults)
    : app_(app), job_(job), options_(std::move(defaults)) {
  const auto methods = choices_of<Method>(job == Job::Align ? nullptr : uses_voxel_map);
  add_choice(app, "--method", options_.method, methods, "How points are matched and scored");
  add_cloud_flags();
  if (job != Job::Map) add_solver_flags();
  add_context_flags(app, context_);
}

void RegistrationFlags::add_cloud_flags() {
  CloudOptions& cloud = options_.cloud;
  const auto read_resolution = [this](const std::string& text) {
    resolution_ = text == "auto" ? kAuto : std::stod(text);
  };
  app_.add_option_function<std::string>(
          "--resolution", read_resolution,
          "Voxel edge; auto suits it to the clouds' extent, spacing and noise")
      ->transform(
          (CLI::IsMember({"auto"}, CLI::ignore_case) | number_in(detail::kLength)).description(""))
      ->type_name("M|auto")
      ->default_str("auto");
  std::string help = "Keep one centroid per cell of this size, or with 0 every point";
  help += job_ == Job::Odometry ? "; by default half the resolution"
          : job_ == Job::Register
              ? ", in the merged cloud; by default a quarter of the finest voxel"
              : "; by default a quarter of the resolution for the voxel methods, else 0";
  add_number(app_, "--downsample", "M", cloud.downsample, detail::kUpToLongest, help);
  add_number(app_, "--min-range", "M", cloud.min_range, detail::kUpToLongest,
             "Leave out points nearer to their cloud's origin");
  add_number(app_, "--max-range", "M", cloud.max_range, detail::kLengthOrUnlimited,
             "Leave out points farther from their cloud's origin");
}

void RegistrationFlags::add_solver_flags() {
  SolverOptions& solver = options_.solver;
  add_choice(app_, "--neighbors", solver.neighbors, choices_of<Neighbors>([](Neighbors n) {
               return n != Neighbors::Auto && n != Neighbors::CellRadius;
             }),
             "Voxels per point; by default direct1 for vgicp and direct7 for both NDTs");
  add_number(app_, "--radius", "M", solver.radius, detail::kLength,
             "Match voxels whose mean is this near; implies --neighbors radius. "
             "The default scales with the resolution");
  if (job_ != Job::Refine && job_ != Job::Register) {
    std::vector<std::string> axes;
    detail::for_each_field(solver.locks,
                           [&](auto, const auto& info) { axes.push_back(info.name); });
    const auto lock = [&locks = solver.locks](const std::vector<std::string>& given) {
      detail::for_each_field(locks, [&](auto member, const auto& info) {
        locks.*member = std::count(given.begin(), given.end(), info.name) > 0;
      });
    };
    app_.add_option_function<std::vector<std::string>>(
            "--lock", lock, "Degrees of freedom that stay at the guess, in the target's axes")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("AXES")
        ->transform(CLI::IsMember(
            axes, [](const std::string& word) { return io::lower_case(io::trim(word)); }));
  }
  detail::for_each_field(solver, [&](auto member, const detail::FieldInfo& info) {
    if (info.flag_value != nullptr) add_field(app_, solver.*member, info);
  });
  app_.add_flag("--no-retry", no_retry_, "Do not solve again when a pose fails its check");
}

Options RegistrationFlags::options() const {
  Options options = options_;
  options.solver.retry = !no_retry_;
  if (is_given(app_, "--radius") && !is_given(app_, "--neighbors"))
    options.solver.neighbors = Neighbors::Radius;
  if (is_given(app_, "--max-range") && options.cloud.min_range >= options.cloud.max_range)
    throw InvalidArgument("--min-range must be below --max-range");
  options.map.resolution = resolution_;
  return options;
}

double RegistrationFlags::suggest_resolution(Context& context, const PointView& target,
                                             const PointView& source) const {
  return context.suggest_resolution(context.prepare(target, options_.cloud),
                                    context.prepare(source, options_.cloud));
}

Options RegistrationFlags::options_for(Context& context, const io::Sequence& scans) const {
  constexpr std::size_t kScansForSizes = 9;
  const std::size_t samples = resolution_ == kAuto ? std::min(kScansForSizes, scans.size()) : 0;
  std::vector<double> sizes;
  for (std::size_t i = 0; i < samples; ++i) {
    auto sweeps = io::SequenceAccess::state(scans).read(i * scans.size() / samples);
    const io::CloudFile surface = io::surface_of(std::move(sweeps.front().cloud));
    const PointView points = surface.view();
    if (points.count > 0) sizes.push_back(suggest_resolution(context, points, points));
  }
  return detail::sized(options(),
                       sizes.empty() ? detail::kFallbackResolution : detail::median(sizes));
}

void RegistrationFlags::check_against(const VoxelMap& target) const {
  if (is_given(app_, "--method") && options_.method != target.method()) {
    throw InvalidArgument(std::string("--method contradicts the map, which was built for ") +
                          to_string(target.method()));
  }
  if (resolution_ != kAuto && resolution_ != target.options().resolution) {
    std::string message = "--resolution contradicts the map, whose voxels are ";
    io::append_number(message, target.options().resolution);
    throw InvalidArgument(message + " m");
  }
}

Options RegistrationFlags::options_for(const VoxelMap& target) const {
  check_against(target);
  Options chosen = options();
  chosen.method = target.method();
  chosen.map = target.options();
  return detail::sized(chosen);
}

}  // namespace voxreg::cli
