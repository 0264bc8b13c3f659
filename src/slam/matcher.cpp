#include "slam/matcher.hpp"

#include <utility>

#include <voxreg/detail/twist.hpp>

#include "slam/usable.hpp"

namespace voxreg::slam {

namespace {

/// With less of a scan than this in a prior map, the sensor is at the map's edge, and odometry is
/// the better guide.
constexpr double kLeastInPriorMap = 0.3;

/// `pose` with its locked axes put back to `guess`, or nothing if no axis is locked.
std::optional<Pose> with_locks(const Pose& pose, const Pose& guess, const Locks& locks) {
  const Eigen::Array<bool, 3, 1> shifts(locks.x, locks.y, locks.z);
  const Eigen::Array<bool, 3, 1> turns(locks.roll, locks.pitch, locks.yaw);
  if (!shifts.any() && !turns.any()) return std::nullopt;
  Vector6 turn = Vector6::Zero();
  turn.head<3>() = turns.select(0.0, detail::se3_log(pose * guess.inverse()).head<3>());
  Pose held = detail::se3_exp(turn) * guess;
  held.translation() = shifts.select(guess.translation(), pose.translation());
  return held;
}

}  // namespace

Matcher::Matcher(Context& context, const LocalMap& map, const Sweep& sweep,
                 const Predictor& predictor, bool may_redeskew)
    : context_(context),
      map_(map),
      sweep_(sweep),
      predictor_(predictor),
      may_redeskew_(may_redeskew && sweep.is_timed()),
      motion_(predictor.motion_during(sweep)),
      cloud_(deskewed(motion_)) {}

PreparedCloud Matcher::deskewed(const SweepMotion& motion) const {
  CloudOptions options = map_.options().cloud;
  options.velocity = motion.velocity;
  options.acceleration = motion.acceleration;
  return context_.prepare(sweep_.points, options);
}

Pose Matcher::at_stamp(const Pose& T_map_middle, const SweepMotion& motion) const {
  return T_map_middle * motion.after(sweep_.to_middle).inverse();
}

Match Matcher::match_of(Result result, const PreparedCloud& cloud,
                        const SweepMotion& motion) const {
  result = with_free_directions_carried(std::move(result));
  if (map_.is_prior() && result.inliers > 0 && result.inlier_ratio < kLeastInPriorMap)
    result.status = Status::NoOverlap;
  const Fix fix{sweep_.middle(), result.T_target_source * motion.after(sweep_.to_middle)};
  return {std::move(result), cloud, fix};
}

double Matcher::voxels_apart(const SweepMotion& a, const SweepMotion& b) const {
  const Vector6 acceleration = a.acceleration - b.acceleration;
  const Vector6 velocity = a.velocity - b.velocity + acceleration * sweep_.to_middle;
  const double half = sweep_.half_duration;
  const Vector6 at_ends = (velocity.cwiseAbs() + acceleration.cwiseAbs() * (half / 2)) * half;
  return at_ends.head<3>().norm() * kVoxelsInRadius + at_ends.tail<3>().norm() / resolution();
}

Match Matcher::settled(Result result, double share) const {
  constexpr int kRounds = 3;
  constexpr double kNegligibleVoxels = 0.05;
  Match first = match_of(std::move(result), cloud_, motion_);
  const Status status = first.result.status;
  if (!may_redeskew_ || (status != Status::Converged && status != Status::PoorFit &&
                         status != Status::IterationLimit))
    return first;
  Options options = map_.options();
  options.solver.retry = false;
  Match last = first;
  SweepMotion used = motion_;
  for (int round = 0; round < kRounds; ++round) {
    Predictor informed = predictor_;
    informed.add(last.fix);
    const SweepMotion motion = informed.motion_during(sweep_);
    if (voxels_apart(motion, used) < kNegligibleVoxels) break;
    used = motion;
    const PreparedCloud cloud = deskewed(motion);
    const Pose guess = at_stamp(last.fix.T_map_sensor, motion);
    last = match_of(context_.align(map_.voxels(), cloud, guess, options), cloud, motion);
  }
  first.jumped = last.result.support < share * first.result.support;
  last.result.retried = first.result.retried;
  return first.jumped || (first.result.converged() && !last.result.converged()) ? first : last;
}

Match Matcher::place(const Pose& T_map_stamp) const {
  Result result;
  result.T_target_source = T_map_stamp;
  result.backend = context_.backend();
  result.source_points = cloud_.counts();
  const auto fewest = static_cast<std::size_t>(map_.options().cloud.covariance_neighbors);
  result.status = cloud_.size() < fewest ? Status::TooFewPoints : Status::Converged;
  result.support = result.converged() ? 1.0 : 0.0;
  return match_of(std::move(result), cloud_, motion_);
}

Match Matcher::align(const Pose& guess, bool retry) const {
  Options options = map_.options();
  options.solver.retry = options.solver.retry && retry;
  return settled(context_.align(map_.voxels(), cloud_, at_stamp(guess, motion_), options));
}

Match Matcher::search(const Pose& guess, double translation, double yaw) const {
  Options options = map_.options();
  options.search.translation = translation;
  options.search.yaw = yaw;
  Result result = context_.search(map_.voxels(), cloud_, at_stamp(guess, motion_), options);
  // The region only limits the effort, so a pose beyond it is as good as any.
  if (result.status == Status::OutsideSearch) result.status = Status::Converged;
  return settled(std::move(result));
}

Match Matcher::align_global(const std::optional<Pose>& guess) const {
  Options options = map_.options();
  options.solver.locks = {};
  options.solver.prior.reset();
  // Most sensors are level, and that search is the faster one.
  const bool known_upright = std::exchange(options.search.upright, true);
  Result result = context_.align_global(map_.voxels(), cloud_, options);
  if (!result.converged() && result.status != Status::Ambiguous && !known_upright) {
    options.search.upright = false;
    result = context_.align_global(map_.voxels(), cloud_, options);
  }
  result.candidates.clear();
  // Aligning again would replace the stricter verdict with the usual one.
  if (!result.converged()) return match_of(result, cloud_, motion_);
  const Match found = settled(std::move(result), 1.0);
  const std::optional<Pose> held =
      guess ? with_locks(found.fix.T_map_sensor, *guess, map_.options().solver.locks)
            : std::nullopt;
  return held ? align(*held, false) : found;
}

}  // namespace voxreg::slam
