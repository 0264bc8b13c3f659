#include "pipeline/registration/tangent.hpp"

#include <Eigen/Cholesky>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

Square hessian_of(const core::Totals& totals) {
  return Square::NullaryExpr([&](Eigen::Index row, Eigen::Index column) {
    return totals.hessian(static_cast<int>(row), static_cast<int>(column));
  });
}

Vector6 gradient_of(const core::Totals& totals) {
  return Vector6(totals.values + core::Totals::kGradient);
}

/// A public tangent (w, v) turns the source by R w, and moves its pivot c by R (v + w x c).
Square public_to_core(const core::PivotPose& pose, core::Vec3d centre) {
  const Eigen::Matrix3d rotation = to_eigen(pose.rotation);
  Square to_core = Square::Zero();
  to_core.topLeftCorner<3, 3>() = rotation;
  to_core.bottomRightCorner<3, 3>() = rotation;
  for (int axis = 0; axis < 3; ++axis) {
    to_core.block<3, 1>(3, axis) = rotation * Eigen::Vector3d::Unit(axis).cross(to_eigen(centre));
  }
  return to_core;
}

/// Its inverse, written out because a far origin makes it too ill-conditioned to invert.
Square core_to_public(const core::PivotPose& pose, core::Vec3d centre) {
  const Square to_core = public_to_core(pose, centre);
  const Eigen::Matrix3d back = to_core.topLeftCorner<3, 3>().transpose();
  Square inverse;
  inverse << back, Eigen::Matrix3d::Zero(), -back * to_core.bottomLeftCorner<3, 3>() * back, back;
  return inverse;
}

core::PivotPose moved_by(const core::PivotPose& pose, const Vector6& step) {
  return core::moved_by(pose, {{step[0], step[1], step[2]}, {step[3], step[4], step[5]}});
}

Vector6 step_between(const core::PivotPose& from, const core::PivotPose& to) {
  const Eigen::AngleAxisd turn(to_eigen(to.rotation * transposed(from.rotation)));
  return (Vector6() << turn.angle() * turn.axis(), to_eigen(to.position - from.position))
      .finished();
}

Unlocked::Unlocked(const Formulation& problem, const core::PivotPose* pose)
    : metric_(Vector6::Ones()), any_(pose != nullptr && problem.is_locked()) {
  metric_.head<3>().setConstant(std::pow(std::max<double>(problem.settings.radius, kShortest), 2));
  for (int i = 0; pose != nullptr && i < 6; ++i) {
    if (!problem.constraints.locked[i]) continue;
    Vector6 normal(core::lock_normal(problem.constraints, *pose, i).values);
    normal -= locked_.transpose() * normal;
    const Vector6 step = normal.cwiseQuotient(metric_);
    locked_ += step * normal.transpose() / normal.dot(step);
  }
}

Square Unlocked::restricted(const Square& form, double otherwise) const {
  if (!any_) return form;
  const Square kept = Square::Identity() - locked_;
  return kept.transpose() * form * kept + otherwise * metric_.asDiagonal() * locked_;
}

Square Unlocked::inverse(const Square& information) const {
  const double usual = information.diagonal().cwiseQuotient(metric_).minCoeff();
  Square whole = restricted(information, usual).ldlt().solve(Square::Identity());
  if (!any_) return whole;
  const Square kept = Square::Identity() - locked_;
  return kept * whole * kept.transpose();
}

}  // namespace voxreg::detail
