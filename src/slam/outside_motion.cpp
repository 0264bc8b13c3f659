#include "slam/outside_motion.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <voxreg/errors.hpp>

#include <voxreg/detail/poses.hpp>
#include <voxreg/detail/twist.hpp>

namespace voxreg::slam {

namespace {

/// Whether a platform can get from one velocity to the other in that time, give or take some noise.
bool can_change(const Vector6& from, const Vector6& to, double seconds) {
  // A slower stream does not deskew, and the tracker survives a wrong prediction.
  if (seconds > 0.06) return true;
  const Vector6 surprise = (to - from) * seconds;
  return surprise.head<3>().norm() < 0.05 + 60 * seconds * seconds &&
         surprise.tail<3>().norm() < 0.1 + 30 * seconds * seconds;
}

}  // namespace

OutsideMotion::OutsideMotion(const OdometryOptions& options)
    : T_body_sensor_(detail::validated_pose(options.T_sensor_body, "T_sensor_body").inverse()),
      R_sensor_imu_(detail::validated_pose(options.T_sensor_imu, "T_sensor_imu").linear()) {}

void OutsideMotion::check_time(const Stream& stream, double time, const char* what) {
  if (!std::isfinite(time) || (!stream.empty() && time <= stream.back().time))
    throw InvalidArgument(std::string(what) + "'s time must be finite, and later than the last's");
}

void OutsideMotion::add_pose(const Pose& T_world_body, double time) {
  check_time(poses_, time, "a pose");
  const Pose given = detail::validated_pose(T_world_body, "T_world_body") * T_body_sensor_;
  const Pose before = std::exchange(last_given_, given);
  if (poses_.empty()) {
    poses_.push_back({time, Pose::Identity()});
    return;
  }
  // The other odometry may close a loop or start again. Its velocity then holds through the jump.
  const double seconds = time - poses_.back().time;
  const Vector6 velocity = detail::se3_log(before.inverse() * given) / seconds;
  const Vector6 given_before = std::exchange(given_velocity_, velocity);
  if (poses_.size() == 1 || can_change(given_before, velocity, seconds) ||
      can_change(kept_velocity_, velocity, seconds))
    kept_velocity_ = velocity;
  poses_.push_back(
      {time, poses_.back().T_world_sensor * detail::se3_exp(kept_velocity_ * seconds)});
}

void OutsideMotion::add_gyro(const Eigen::Vector3d& rate, double time) {
  constexpr double kFastestGyro = 70;  // 4000 degrees a second, the widest range of common gyros.
  check_time(attitudes_, time, "a gyro sample");
  if (!(rate.array().abs() <= kFastestGyro).all())
    throw InvalidArgument("a gyro's rates must be in radians per second, from -70 to 70");
  const Eigen::Vector3d in_sensor = R_sensor_imu_ * rate;
  Pose attitude = Pose::Identity();
  if (!attitudes_.empty()) {
    Vector6 turn = Vector6::Zero();
    turn.head<3>() = (last_rate_ + in_sensor) / 2 * (time - attitudes_.back().time);
    attitude = attitudes_.back().T_world_sensor * detail::se3_exp(turn);
  }
  attitudes_.push_back({time, attitude});
  last_rate_ = in_sensor;
}

void OutsideMotion::forget_before(double time) {
  for (Stream* stream : {&poses_, &attitudes_}) {
    while (stream->size() > 2 && (*stream)[1].time < time) stream->pop_front();
  }
}

OutsideMotion::Stream::const_iterator OutsideMotion::end_of_interval(const Stream& stream,
                                                                     double time) {
  return std::partition_point(stream.begin() + 1, stream.end() - 1,
                              [time](const Sample& sample) { return sample.time < time; });
}

std::optional<Vector6> OutsideMotion::twist_in(const Stream& stream, double from, double to,
                                               double longest_interval, bool may_span_gaps) {
  if (stream.size() < 2) return std::nullopt;
  const auto is_gap = [&](const Sample& a, const Sample& b) {
    return b.time - a.time > longest_interval;
  };
  // A live stream may lag behind the scans, so it is extrapolated by up to one interval.
  const auto pose_at = [&](double time) -> std::optional<Pose> {
    const auto end = end_of_interval(stream, time);
    const Sample& start = *(end - 1);
    const double share = (time - start.time) / (end->time - start.time);
    if (is_gap(start, *end) || share < -1 || share > 2) return std::nullopt;
    return start.T_world_sensor *
           detail::se3_exp(share *
                           detail::se3_log(start.T_world_sensor.inverse() * end->T_world_sensor));
  };
  const std::optional<Pose> first = pose_at(from);
  const std::optional<Pose> last = pose_at(to);
  if (!first || !last) return std::nullopt;
  const auto end = end_of_interval(stream, std::max(from, to));
  if (!may_span_gaps &&
      std::adjacent_find(end_of_interval(stream, std::min(from, to)), end, is_gap) != end)
    return std::nullopt;
  return detail::se3_log(first->inverse() * *last);
}

PartialMotion OutsideMotion::between(double from, double to, double longest_interval) const {
  PartialMotion motion;
  if (const auto by_poses = twist_in(poses_, from, to, longest_interval, true))
    motion = {*by_poses, true, true};
  if (const auto by_gyro = twist_in(attitudes_, from, to, longest_interval, false)) {
    motion.twist.head<3>() = by_gyro->head<3>();
    motion.has_rotation = true;
  }
  return motion;
}

}  // namespace voxreg::slam
