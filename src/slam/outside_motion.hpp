#pragma once

#include <deque>
#include <optional>

#include <voxreg/odometry.hpp>

namespace voxreg::slam {

/// A motion as a twist, and which of its halves are known. An unknown half is zero.
struct PartialMotion {
  Vector6 twist = Vector6::Zero();
  bool has_rotation = false;
  bool has_translation = false;
};

/// What the caller's other sensors say about the motion of the scanner.
class OutsideMotion {
 public:
  /// This and the two below throw `InvalidArgument`, and then change nothing.
  explicit OutsideMotion(const OdometryOptions& options);
  void add_pose(const Pose& T_world_body, double time);
  void add_gyro(const Eigen::Vector3d& rate, double time);

  void forget_before(double time);

  /// The scanner's motion between two times. The gyro's rotation is preferred. Samples that are
  /// more than `longest_interval` seconds apart are a gap, in which their stream says nothing.
  [[nodiscard]] PartialMotion between(double from, double to, double longest_interval) const;

 private:
  struct Sample {
    double time;
    Pose T_world_sensor;
  };
  using Stream = std::deque<Sample>;

  static void check_time(const Stream& stream, double time, const char* what);
  static Stream::const_iterator end_of_interval(const Stream& stream, double time);
  static std::optional<Vector6> twist_in(const Stream& stream, double from, double to,
                                         double longest_interval, bool may_span_gaps);

  Pose T_body_sensor_;
  Eigen::Matrix3d R_sensor_imu_;
  Stream poses_;  ///< Without the jumps.
  Pose last_given_ = Pose::Identity();
  Vector6 given_velocity_ = Vector6::Zero();
  Vector6 kept_velocity_ = Vector6::Zero();
  Stream attitudes_;  ///< The integral of the gyro's rates.
  Eigen::Vector3d last_rate_ = Eigen::Vector3d::Zero();
};

}  // namespace voxreg::slam
