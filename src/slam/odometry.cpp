#include <algorithm>
#include <cmath>
#include <optional>

#include <voxreg/errors.hpp>
#include <voxreg/odometry.hpp>

namespace voxreg {

namespace {

/// After this many consecutive failures, assume that the sensor has left the mapped area, and
/// insert scans at their predicted poses.
constexpr int kMaxBridgedScans = 3;
/// The map is cropped each time the sensor has moved by this fraction of `map_radius`.
constexpr double kCropInterval = 0.1;
/// A search reaches no farther than this many voxels, however long the gap between scans.
constexpr double kFarthestSearch = 20;

/// The SE(3) exponential: the motion after following a constant twist for unit time.
Pose exp(const Vector6& twist) {
  const Eigen::Vector3d turn = twist.head<3>();
  const Eigen::Vector3d shift = twist.tail<3>();
  const double angle =
      std::max(turn.norm(), 1e-4);  // Avoids 0 / 0; the limits are reached by then.
  Pose motion = Pose::Identity();
  motion.linear() = Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix();
  motion.translation() =
      shift + (1 - std::cos(angle)) / (angle * angle) * turn.cross(shift) +
      (angle - std::sin(angle)) / std::pow(angle, 3) * turn.cross(turn.cross(shift));
  return motion;
}

Vector6 log(const Pose& motion) {
  const Eigen::AngleAxisd rotation{Eigen::Matrix3d(motion.linear())};
  const Eigen::Vector3d turn = rotation.angle() * rotation.axis();
  const Eigen::Vector3d shift = motion.translation();
  const double angle = std::max(rotation.angle(), 1e-4);
  const double bend = (1 - 0.5 * angle / std::tan(0.5 * angle)) / (angle * angle);
  return (Vector6() << turn, shift - 0.5 * turn.cross(shift) + bend * turn.cross(turn.cross(shift)))
      .finished();
}

}  // namespace

Options OdometryOptions::default_registration() {
  Options options;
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
  return options;
}

struct Odometry::State {
  OdometryOptions options;
  Context context;
  VoxelMap map;

  std::optional<double> time;  ///< The last scan's timestamp.
  Pose T_map_sensor = Pose::Identity();
  std::optional<Vector6> velocity;
  int failures = 0;                  ///< Consecutive scans that did not converge.
  double time_of_last_fix = 0.0;     ///< The time of `last_fix`.
  Pose last_fix = Pose::Identity();  ///< The pose that predictions start from.
  Eigen::Vector3d last_crop = Eigen::Vector3d::Zero();

  State(const OdometryOptions& chosen, const ContextOptions& context_options)
      : options(chosen), context(context_options), map(empty_map()) {
    // A dry run on no points, so that bad options throw here and not in the middle of a drive.
    context.search(map, context.prepare({}, options.registration.cloud), Pose::Identity(),
                   options.registration);
  }

  VoxelMap empty_map() { return context.build_map({}, options.registration); }

  PreparedCloud prepare(const PointView& scan, const std::optional<Vector6>& twist) {
    CloudOptions cloud = options.registration.cloud;
    cloud.velocity = twist.value_or(Vector6::Zero());
    return context.prepare(scan, cloud);
  }

  /// Aligns from the prediction. Also searches if there is no velocity yet, or after a failure.
  Result locate(const PreparedCloud& cloud, const Pose& prediction, double unseen_seconds) {
    Options registration = options.registration;
    Result near = context.align(map, cloud, prediction, registration);
    if ((velocity && near.converged() && failures == 0) || near.status == Status::TooFewPoints)
      return near;
    registration.search.translation =
        std::min(options.max_speed * unseen_seconds, kFarthestSearch * registration.map.resolution);
    Result found = context.search(map, cloud, prediction, registration);
    // With no velocity the prediction says nothing, so accept the best pose of an ambiguous search,
    // unless the scene is degenerate.
    if (found.status == Status::Ambiguous && !velocity && found.degenerate_directions.empty()) {
      return context.align(map, cloud, found.T_target_source, registration);
    }
    return found.converged() ? found : near;
  }

  /// The first usable scan defines the map's frame, so its pose needs no registration.
  Result start(const PreparedCloud& cloud, const Pose& pose) {
    Result result;
    result.T_target_source = pose;
    result.backend = context.backend();
    result.source_points = cloud.counts();
    const auto fewest = static_cast<std::size_t>(options.registration.cloud.covariance_neighbors);
    result.status = cloud.size() < fewest ? Status::TooFewPoints : Status::Converged;
    result.support = result.converged() ? 1.0 : 0.0;
    return result;
  }

  /// Exception-safe: apart from a harmless crop, the state changes only after all that can throw.
  Result add(const PointView& scan, double now) {
    const Pose prediction =
        velocity ? Pose(last_fix * exp(*velocity * (now - time_of_last_fix))) : T_map_sensor;
    if ((prediction.translation() - last_crop).norm() > kCropInterval * options.map_radius) {
      context.crop(map, prediction.translation(), options.map_radius);
      last_crop = prediction.translation();
    }
    PreparedCloud cloud = prepare(scan, velocity);
    const bool first = map.size() == 0;
    Result result =
        first ? start(cloud, prediction) : locate(cloud, prediction, now - time_of_last_fix);
    if (!result.converged()) result.T_target_source = prediction;
    const Pose& pose = result.T_target_source;

    std::optional<Vector6> measured = velocity;
    if (result.converged() && !first)
      measured = log(last_fix.inverse() * pose) / (now - time_of_last_fix);
    const bool left_behind = failures >= kMaxBridgedScans && result.status != Status::TooFewPoints;
    if (scan.times != nullptr && measured && !velocity) {
      // The first two scans had no velocity to deskew with. Their equal distortion leaves the
      // motion right but the map skewed, so rebuild the map from this scan, deskewed.
      VoxelMap straight = empty_map();
      context.insert(straight, prepare(scan, measured), pose);
      map = straight;
    } else if (result.converged() || left_behind) {
      context.insert(map, cloud, pose);
    }
    if (result.converged() || left_behind) {
      last_fix = pose;
      time_of_last_fix = now;
    }
    failures = result.converged() ? 0 : failures + 1;
    velocity = measured;
    T_map_sensor = pose;
    time = now;
    return result;
  }
};

Odometry::Odometry(const OdometryOptions& options, const ContextOptions& context_options) {
  if (!(options.map_radius > 0)) throw InvalidArgument("map_radius must be above 0");
  if (!(options.max_speed >= 0)) throw InvalidArgument("max_speed must be at least 0");
  if (!(options.period > 0 && std::isfinite(options.period)))
    throw InvalidArgument("period must be above 0");
  state_ = std::make_unique<State>(options, context_options);
}

Odometry::~Odometry() = default;
Odometry::Odometry(Odometry&& other) noexcept = default;
Odometry& Odometry::operator=(Odometry&& other) noexcept = default;

Odometry::State& Odometry::state() const {
  if (!state_) throw InvalidArgument("this odometry has been moved from");
  return *state_;
}

Result Odometry::add(const PointView& scan, double time) {
  const std::optional<double> last = state().time;
  if (!std::isfinite(time) || (last && time <= *last)) {
    throw InvalidArgument("a scan's time must be finite, and later than the last scan's");
  }
  return state().add(scan, time);
}

Result Odometry::add(const PointView& scan) {
  const std::optional<double> last = state().time;
  return add(scan, last ? *last + state().options.period : 0.0);
}

VoxelMap Odometry::map() const {
  return state().map;
}

Context& Odometry::context() {
  return state().context;
}

}  // namespace voxreg
