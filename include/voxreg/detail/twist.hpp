#pragma once

// Conversions between a rigid motion and the constant twist that makes it in unit time. It is not
// part of the public API.

#include <algorithm>
#include <cmath>

#include <voxreg/geometry.hpp>

namespace voxreg::detail {

/// The SE(3) exponential.
inline Pose se3_exp(const Vector6& twist) {
  const Eigen::Vector3d turn = twist.head<3>();
  const Eigen::Vector3d shift = twist.tail<3>();
  const double angle = std::max(turn.norm(), 1e-4);  // Avoids 0 / 0.
  Pose motion = Pose::Identity();
  motion.linear() = Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix();
  motion.translation() =
      shift + (1 - std::cos(angle)) / (angle * angle) * turn.cross(shift) +
      (angle - std::sin(angle)) / std::pow(angle, 3) * turn.cross(turn.cross(shift));
  return motion;
}

/// The SE(3) logarithm.
inline Vector6 se3_log(const Pose& motion) {
  const Eigen::AngleAxisd rotation{Eigen::Matrix3d(motion.linear())};
  const Eigen::Vector3d turn = rotation.angle() * rotation.axis();
  const Eigen::Vector3d shift = motion.translation();
  const double angle = std::max(rotation.angle(), 1e-4);
  const double bend = (1 - 0.5 * angle / std::tan(0.5 * angle)) / (angle * angle);
  return (Vector6() << turn, shift - 0.5 * turn.cross(shift) + bend * turn.cross(turn.cross(shift)))
      .finished();
}

/// The matrix that satisfies `pose * exp(delta) = exp(adjoint(pose) * delta) * pose`.
inline Matrix6 adjoint(const Pose& pose) {
  const Eigen::Matrix3d rotation = pose.linear();
  const Eigen::Vector3d shift = pose.translation();
  Matrix6 matrix;
  matrix << rotation, Eigen::Matrix3d::Zero(), -rotation.colwise().cross(shift), rotation;
  return matrix;
}

}  // namespace voxreg::detail
