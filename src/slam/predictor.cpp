#include "slam/predictor.hpp"

#include <algorithm>
#include <utility>

#include <voxreg/detail/twist.hpp>

namespace voxreg::slam {

namespace {

/// A step is a gap if it is this many times as long as the one before. The same number of scan
/// periods is a gap in a stream.
constexpr double kGap = 2.5;
/// Deskewing needs a stream with at least two samples to a sweep.
constexpr double kDeskewInterval = 1.1;
/// No vehicle that carries a scanner is faster, in metres per second.
constexpr double kJumpSpeed = 100;
/// What a stream missed in one step is mostly noise, so it is assumed for only this many steps.
constexpr double kRemainderSteps = 3;
constexpr double kForgetting = 0.9;

}  // namespace

void Predictor::add(const Fix& fix) {
  const std::optional<Fix> before = std::exchange(last_, fix);
  if (!before || !(fix.time > before->time)) return;
  const Step step{before->time, fix.time,
                  detail::se3_log(before->T_map_sensor.inverse() * fix.T_map_sensor)};
  const std::optional<double> usual = std::exchange(interval_, step.duration());
  const Eigen::Vector3d earlier = std::exchange(angular_acceleration_, Eigen::Vector3d::Zero());
  if ((step_ && usual && step.duration() > kGap * *usual) ||
      step.velocity().tail<3>().norm() > std::max(kJumpSpeed, options_->max_speed))
    return;
  if (step_ && step_->to == step.from) {
    angular_acceleration_ =
        (step.velocity() - step_->velocity()).head<3>() / (step.middle() - step_->middle());
    persistence_ = kForgetting * persistence_ + earlier.dot(angular_acceleration_) + 1e-12;
    power_ = kForgetting * power_ + earlier.squaredNorm() + 1e-12;
  }
  step_ = step;
}

Vector6 Predictor::twist_between(double from, double to, double longest_interval) const {
  const PartialMotion told = outside_->between(from, to, longest_interval);
  if (!step_) return told.twist;
  const double seconds = to - from;
  const double reach = kRemainderSteps * step_->duration();
  Vector6 twist = step_->velocity() * seconds;
  if (seconds < reach && (from + to) / 2 - step_->middle() < reach) {
    twist.head<3>() += angular_acceleration_ * std::clamp(persistence_ / power_, 0.0, 1.0) *
                       ((from + to) / 2 - step_->middle()) * seconds;
  }
  const PartialMotion told_before = outside_->between(step_->from, step_->to, longest_interval);
  const Vector6 remainder =
      (step_->twist - told_before.twist) * (std::min(seconds, reach) / step_->duration());
  if (told.has_rotation)
    twist.head<3>() = (told.twist + (told_before.has_rotation ? 1.0 : 0.0) * remainder).head<3>();
  if (told.has_translation) {
    twist.tail<3>() =
        (told.twist + (told_before.has_translation ? 1.0 : 0.0) * remainder).tail<3>();
  }
  return twist;
}

Pose Predictor::pose_at(double time) const {
  if (!last_) return Pose::Identity();
  return last_->T_map_sensor * detail::se3_exp(twist_between(last_->time, time, kGap * period()));
}

std::vector<Pose> Predictor::guesses_at(double time) const {
  if (!last_) return {};
  std::vector<Pose> guesses{pose_at(time)};
  if (step_) {
    guesses.push_back(last_->T_map_sensor *
                      detail::se3_exp(step_->velocity() * (time - last_->time)));
    guesses.push_back(last_->T_map_sensor * detail::se3_exp(step_->twist));
  }
  guesses.push_back(last_->T_map_sensor);
  return guesses;
}

SweepMotion Predictor::motion_during(const Sweep& sweep) const {
  if (!sweep.is_timed()) return {};
  // Two halves of the sweep give its velocity and acceleration. The floor avoids 0 / 0.
  const double half = std::max(sweep.half_duration, 1e-3);
  const auto velocity_from = [&](double time) -> Vector6 {
    return twist_between(time, time + half, kDeskewInterval * half) / half;
  };
  const Vector6 early = velocity_from(sweep.middle() - half);
  const Vector6 late = velocity_from(sweep.middle());
  const Vector6 acceleration = (late - early) / half;
  return {(early + late) / 2 - acceleration * sweep.to_middle, acceleration};
}

}  // namespace voxreg::slam
