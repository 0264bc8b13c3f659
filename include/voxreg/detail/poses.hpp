#pragma once

// The distance between poses, and the check that a pose is rigid. It is not part of the public API.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include <voxreg/errors.hpp>
#include <voxreg/geometry.hpp>

namespace voxreg::detail {

struct PoseDistance {
  double shift;  ///< Between the origins.
  double chord;  ///< The farthest that the turn between them moves a point at unit distance.

  /// The farthest apart that the poses put a point at `radius` from their origin.
  [[nodiscard]] double at(double radius) const { return shift + chord * radius; }
  [[nodiscard]] double radians() const { return 2 * std::asin(std::min(chord / 2, 1.0)); }
};

inline PoseDistance pose_distance(const Pose& a, const Pose& b) {
  return {(a.translation() - b.translation()).norm(),
          (a.linear() - b.linear()).norm() / std::sqrt(2.0)};
}

inline constexpr double kRigidTolerance = 1e-3;

/// The nearest rigid pose, or nothing if `pose` is not finite or an entry of its rotation is off by
/// more than `tolerance`.
inline std::optional<Pose> nearest_rigid(Pose pose, double tolerance = kRigidTolerance) {
  const Eigen::Matrix3d identity = Eigen::Matrix3d::Identity();
  Eigen::Matrix3d rotation = pose.linear();
  const double bottom = (pose.matrix().row(3) - Eigen::RowVector4d::UnitW()).cwiseAbs().maxCoeff();
  // An error e in R appears as about 2 e in R' R - I, hence the half.
  const double error = 0.5 * (rotation.transpose() * rotation - identity).cwiseAbs().maxCoeff();
  if (!pose.matrix().allFinite() ||
      !(error <= tolerance && bottom <= kRigidTolerance && rotation.determinant() > 0))
    return std::nullopt;
  // Newton's iteration converges quadratically, so three steps suffice.
  for (int step = 0; step < 3 && error > 1e-15; ++step)
    rotation = (0.5 * rotation * (3.0 * identity - rotation.transpose() * rotation)).eval();
  pose.linear() = rotation;
  pose.makeAffine();
  return pose;
}

/// The same, so that chained poses do not accumulate error, but it throws `InvalidArgument`.
inline Pose validated_pose(const Pose& pose, const std::string& name) {
  if (const std::optional<Pose> rigid = nearest_rigid(pose)) return *rigid;
  throw InvalidArgument(name + (pose.matrix().allFinite()
                                    ? " is not a rigid transform: it scales, shears or mirrors"
                                    : " is not finite"));
}

}  // namespace voxreg::detail
