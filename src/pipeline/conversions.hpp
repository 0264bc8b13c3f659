#pragma once

// Conversions between the public Eigen types and the core's types.

#include <voxreg/geometry.hpp>

#include "core/registration/problem.hpp"

namespace voxreg::detail {

inline Eigen::Vector3d to_eigen(core::Vec3d v) {
  return {v.x, v.y, v.z};
}

inline Eigen::Matrix3d to_eigen(const core::Mat3d& m) {
  Eigen::Matrix3d matrix;
  matrix << m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z;
  return matrix;
}

inline Eigen::Matrix3d to_eigen(const core::Sym3& a) {
  return to_eigen(core::Mat3d{{a.xx, a.xy, a.xz}, {a.xy, a.yy, a.yz}, {a.xz, a.yz, a.zz}});
}

/// Expresses a pose about the source's pivot. `centre` is that pivot, in the source's frame.
inline core::PivotPose about_pivot(const Pose& T_target_source, core::Vec3d centre) {
  const auto& m = T_target_source.matrix();
  const auto row = [&m](int i) { return core::Vec3d{m(i, 0), m(i, 1), m(i, 2)}; };
  const core::Mat3d rotation{row(0), row(1), row(2)};
  return {rotation, rotation * centre + core::Vec3d{m(0, 3), m(1, 3), m(2, 3)}};
}

inline Pose about_origin(const core::PivotPose& pose, core::Vec3d centre) {
  Pose T_target_source = Pose::Identity();
  T_target_source.linear() = to_eigen(pose.rotation);
  T_target_source.translation() = to_eigen(pose.position - pose.rotation * centre);
  return T_target_source;
}

}  // namespace voxreg::detail
