#include "pipeline/hypotheses/rotations.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using Eigen::Vector3d;

constexpr double kDegree = static_cast<double>(EIGEN_PI) / 180;
constexpr int kFineTurns = 72;

/// Appends `turns` evenly spaced rotations that take the direction `from` to `to`.
void add_turns(Rotations& rotations, const Vector3d& from, const Vector3d& to, int turns) {
  const auto frame = [](const Vector3d& z) {
    const Vector3d x = z.unitOrthogonal();
    return (Eigen::Matrix3d() << x, z.cross(x), z).finished();
  };
  const Eigen::Matrix3d before = frame(from).transpose();
  const Eigen::Matrix3d after = frame(to);
  Pose pose = Pose::Identity();
  for (int turn = 0; turn < turns; ++turn) {
    pose.linear() =
        after * Eigen::AngleAxisd(360 * kDegree * turn / turns, Vector3d::UnitZ()) * before;
    rotations.push_back(about_pivot(pose, {}).rotation.as<float>());
  }
}

/// The main normal that is about vertical, pointing up. Without one, the z axis.
Vector3d ground_normal(const Surfels& surfels) {
  for (const Vector3d& normal : surfels.main_normals) {
    if (std::abs(normal.z()) > std::cos(25 * kDegree))
      return normal * std::copysign(1.0, normal.z());
  }
  return Vector3d::UnitZ();
}

}  // namespace

Rotations upright_rotations(const Surfels& target, const Surfels& source) {
  Rotations rotations;
  const Vector3d from = ground_normal(source);
  const Vector3d to = ground_normal(target);
  add_turns(rotations, from, to, kFineTurns);
  if (std::min(from.z(), to.z()) < std::cos(2 * kDegree))
    add_turns(rotations, Vector3d::UnitZ(), Vector3d::UnitZ(), kFineTurns);
  return rotations;
}

Rotations rotations_by_normals(const Surfels& target, const Surfels& source) {
  Rotations rotations;
  for (std::size_t from = 0; from < source.main_normals.size(); ++from) {
    for (std::size_t to = 0; to < target.main_normals.size() && from + to <= 2; ++to) {
      for (const double sign : {1.0, -1.0})
        add_turns(rotations, source.main_normals[from], sign * target.main_normals[to], kFineTurns);
    }
  }
  return rotations;
}

Rotations all_rotations() {
  constexpr int kAxes = 180;
  constexpr int kTurns = 24;
  constexpr double kGoldenAngle = 137.50776 * kDegree;
  Rotations rotations;
  for (int axis = 0; axis < kAxes; ++axis) {
    const double z = 1 - (2.0 * axis + 1) / kAxes;
    const double across = std::sqrt(1 - z * z);
    add_turns(rotations, Vector3d::UnitZ(),
              {across * std::cos(axis * kGoldenAngle), across * std::sin(axis * kGoldenAngle), z},
              kTurns);
  }
  return rotations;
}

}  // namespace voxreg::detail
