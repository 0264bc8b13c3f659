#pragma once

// The tangent space of `core::Sums` at one pose, and its relation to the public one.

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

using Square = Eigen::Matrix<double, 6, 6>;

Square hessian_of(const core::Totals& totals);
Vector6 gradient_of(const core::Totals& totals);

Square public_to_core(const core::PivotPose& pose, core::Vec3d centre);
Square core_to_public(const core::PivotPose& pose, core::Vec3d centre);

core::PivotPose moved_by(const core::PivotPose& pose, const Vector6& step);
/// The step from one pose to another.
Vector6 step_between(const core::PivotPose& from, const core::PivotPose& to);

/// The motions that a problem's locks allow.
class Unlocked {
 public:
  /// With no pose, nothing counts as locked.
  Unlocked(const Formulation& problem, const core::PivotPose* pose);

  /// The inverse of a positive definite `information` among those motions. It is zero across them.
  [[nodiscard]] Square inverse(const Square& information) const;
  /// `form` among those motions, and `otherwise` times their squared lengths across them.
  [[nodiscard]] Square restricted(const Square& form, double otherwise) const;
  /// The squared length of a motion, with a rotation measured at the source's radius.
  [[nodiscard]] const Vector6& metric() const { return metric_; }
  [[nodiscard]] bool any_locked() const { return any_; }

 private:
  Vector6 metric_;
  Square locked_ = Square::Zero();  ///< Projects a motion on its locked part.
  bool any_ = false;
};

}  // namespace voxreg::detail
