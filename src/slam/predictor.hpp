#pragma once

#include <optional>
#include <vector>

#include "slam/outside_motion.hpp"
#include "slam/sweep.hpp"

namespace voxreg::slam {

/// A pose that was measured.
struct Fix {
  double time = 0;
  Pose T_map_sensor = Pose::Identity();
};

/// Says where the sensor will be, and how it moves during a sweep.
///
/// The motion is what the outside streams report, plus the velocity that they missed in the last
/// step. That remainder covers a gyro's bias, slipping wheels, and whatever is not measured at all.
/// With no stream it is the whole velocity.
class Predictor {
 public:
  /// Both arguments must outlive it.
  Predictor(const OutsideMotion& outside, const OdometryOptions& options)
      : outside_(&outside), options_(&options) {}

  /// Learns the velocity from the step to `fix`, unless that step is a gap or a jump.
  void add(const Fix& fix);
  /// Goes on from `fix` at the old velocity.
  void move_to(const Fix& fix) { last_ = fix; }

  [[nodiscard]] const std::optional<Fix>& last() const { return last_; }
  [[nodiscard]] bool has_velocity() const { return step_.has_value(); }
  /// The seconds between scans.
  [[nodiscard]] double period() const { return step_ ? step_->duration() : options_->period; }

  /// The likeliest pose. Before any fix it is the identity.
  [[nodiscard]] Pose pose_at(double time) const;
  /// That pose, and then those that hold if the streams or the clock are wrong, or the sensor has
  /// stopped. There are none before any fix.
  [[nodiscard]] std::vector<Pose> guesses_at(double time) const;
  [[nodiscard]] SweepMotion motion_during(const Sweep& sweep) const;

 private:
  struct Step {
    double from;
    double to;
    Vector6 twist;

    [[nodiscard]] double duration() const { return to - from; }
    [[nodiscard]] double middle() const { return (from + to) / 2; }
    [[nodiscard]] Vector6 velocity() const { return twist / duration(); }
  };

  [[nodiscard]] Vector6 twist_between(double from, double to, double longest_interval) const;

  const OutsideMotion* outside_;
  const OdometryOptions* options_;
  std::optional<Fix> last_;
  std::optional<double> interval_;  ///< Between the last two fixes.
  std::optional<Step> step_;        ///< The last one that gave a velocity.
  Eigen::Vector3d angular_acceleration_ = Eigen::Vector3d::Zero();
  /// Running sums for the regression of each angular acceleration on the one before. The slope is
  /// near 1 for a smooth swing, and at most 0 where the accelerations are only noise.
  double persistence_ = 1e-12;
  double power_ = 1e-12;
};

}  // namespace voxreg::slam
