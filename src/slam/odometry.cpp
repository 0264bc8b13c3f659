// The public classes, which are both a `slam::Follower`.

#include <voxreg/detail/sizes.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/odometry.hpp>

#include "slam/follower.hpp"

namespace voxreg {

namespace {

slam::Follower& alive(const std::unique_ptr<slam::Follower>& follower, const char* name) {
  if (!follower) throw InvalidArgument(std::string("this ") + name + " has been moved from");
  return *follower;
}

}  // namespace

Options OdometryOptions::default_registration() {
  Options options = detail::sized(Options());
  options.cloud.downsample = 0.25;
  options.cloud.min_range = 0.5;
  options.cloud.max_range = 100.0;
  options.cloud.covariance_neighbors = 10;
  options.map.resolution = 0.5;
  options.solver.max_weight_points = 1;
  options.solver.kernel = Kernel::Cauchy;
  options.solver.kernel_width = 2.0;
  options.solver.reduction = Reduction::Fused;
  options.search.yaw = 0.2;
  // Without wheels, a prediction is worse than what the weakest features of a scan say.
  options.solver.hold_degenerate = false;
  return options;
}

Odometry::Odometry(const OdometryOptions& options, const ContextOptions& context_options)
    : follower_(std::make_unique<slam::Follower>(options, context_options, nullptr)) {}

Odometry::~Odometry() = default;
Odometry::Odometry(Odometry&& other) noexcept = default;
Odometry& Odometry::operator=(Odometry&& other) noexcept = default;

slam::Follower& Odometry::follower() const {
  return alive(follower_, "odometry");
}

Result Odometry::add(const PointView& scan, double time) {
  return follower().add(scan, time);
}

Result Odometry::add(const PointView& scan) {
  return follower().add(scan, std::nullopt);
}

void Odometry::add_pose(const Pose& T_world_body, double time) {
  follower().outside().add_pose(T_world_body, time);
}

void Odometry::add_gyro(const Eigen::Vector3d& rate, double time) {
  follower().outside().add_gyro(rate, time);
}

VoxelMap Odometry::map() const {
  return follower().map();
}

Context& Odometry::context() {
  return follower().context();
}

Localizer::Localizer(const VoxelMap& map, const OdometryOptions& options,
                     const ContextOptions& context_options)
    : follower_(std::make_unique<slam::Follower>(options, context_options, &map)) {}

Localizer::~Localizer() = default;
Localizer::Localizer(Localizer&& other) noexcept = default;
Localizer& Localizer::operator=(Localizer&& other) noexcept = default;

slam::Follower& Localizer::follower() const {
  return alive(follower_, "localizer");
}

void Localizer::set_guess(const Pose& T_map_sensor) {
  follower().set_guess(T_map_sensor);
}

Result Localizer::add(const PointView& scan, double time) {
  return follower().add(scan, time);
}

Result Localizer::add(const PointView& scan) {
  return follower().add(scan, std::nullopt);
}

void Localizer::add_pose(const Pose& T_world_body, double time) {
  follower().outside().add_pose(T_world_body, time);
}

void Localizer::add_gyro(const Eigen::Vector3d& rate, double time) {
  follower().outside().add_gyro(rate, time);
}

Context& Localizer::context() {
  return follower().context();
}

}  // namespace voxreg
