#pragma once

// Applies a pose prior, locked axes and held directions to the 6x6 normal equations.

#include "core/registration/newton_step.hpp"

namespace voxreg::core {

struct Constraints {
  Vec3d to_origin;  ///< From the source's pivot to its origin, in the source's frame.
  Vec3d to_anchor;  ///< The same, to the point whose position the locks hold.
  bool locked[6];   ///< Rotation about the target's x, y, z; then the anchor's position along them.

  int held_count;
  double held[6][6];  ///< Steps must be orthogonal to these, in the tangent space of `Sums`.

  bool has_prior;
  Mat3d prior_rotation;
  Vec3d prior_origin;
  double prior_information[6][6];
};

VOXREG_HD Vec3d unit_axis(int axis) {
  return {axis == 0 ? 1.0 : 0.0, axis == 1 ? 1.0 : 0.0, axis == 2 ? 1.0 : 0.0};
}

/// The axis of a rotation, times the tangent of half its angle.
VOXREG_HD Vec3d gibbs_vector(const Mat3d& r) {
  const double scale = 1.0 / larger(1.0 + r.x.x + r.y.y + r.z.z, 1e-12);
  return Vec3d{r.z.y - r.y.z, r.x.z - r.z.x, r.y.x - r.x.y} * scale;
}

struct Vec6 {
  double values[6];

  [[nodiscard]] VOXREG_HD static Vec6 of(Vec3d a, Vec3d b) {
    return {{a.x, a.y, a.z, b.x, b.y, b.z}};
  }

  [[nodiscard]] VOXREG_HD double dot(const double* other) const {
    double sum = 0.0;
    for (int i = 0; i < 6; ++i) sum += values[i] * other[i];
    return sum;
  }

  [[nodiscard]] VOXREG_HD Vec6 times(const double (&symmetric)[6][6]) const {
    Vec6 product{};
    for (int i = 0; i < 6; ++i) product.values[i] = dot(symmetric[i]);
    return product;
  }
};

/// The prior's residual, [log(R0' R), R0' (t - t0)] for a prior (R0, t0), in the public tangent.
VOXREG_HD_NOINLINE Vec6 prior_error(const Constraints& constraints, const PivotPose& pose) {
  const Vec3d gibbs = gibbs_vector(transposed(constraints.prior_rotation) * pose.rotation);
  const double tangent = larger(std::sqrt(dot(gibbs, gibbs)), 1e-12);
  const Vec3d origin = pose.position + pose.rotation * constraints.to_origin;
  return Vec6::of(gibbs * (2.0 * std::atan(tangent) / tangent),
                  (origin - constraints.prior_origin) * constraints.prior_rotation);
}

VOXREG_HD_NOINLINE double prior_cost(const Constraints& constraints, const PivotPose& pose) {
  if (!constraints.has_prior) return 0.0;
  const Vec6 error = prior_error(constraints, pose);
  return 0.5 * error.dot(error.times(constraints.prior_information).values);
}

/// The normal equations with rotations multiplied by `lever`, so that all six unknowns are lengths.
struct ScaledSystem {
  double lever;     ///< Metres: sqrt(trace(H_rotation) / trace(H_translation)).
  double strength;  ///< The trace of either scaled diagonal block, without the prior.
  double hessian[6][6];
  double gradient[6];
  int fixed_count;
  Vec6 fixed[6];  ///< Orthonormal directions that a step may not take.

  VOXREG_HD explicit ScaledSystem(const Totals& totals)
      : lever(1.0),
        strength(block_trace(totals, 3)),
        hessian{},
        gradient{},
        fixed_count(0),
        fixed{} {
    if (block_trace(totals, 0) > 0.0) lever = std::sqrt(block_trace(totals, 0) / strength);
    for (int row = 0; row < 6; ++row) {
      gradient[row] = totals.values[Totals::kGradient + row] / scale(row);
      for (int column = 0; column < 6; ++column) {
        hessian[row][column] = totals.hessian(row, column) / (scale(row) * scale(column));
      }
    }
  }

  [[nodiscard]] VOXREG_HD double scale(int i) const { return i < 3 ? lever : 1.0; }

  VOXREG_HD void add_prior(const Constraints& constraints, const PivotPose& pose) {
    const Vec6 error = prior_error(constraints, pose);
    const Vec3d turned{error.values[0], error.values[1], error.values[2]};
    const Vec3d to_origin = pose.rotation * constraints.to_origin;
    Vec6 jacobian[6];  // Stored by column.
    for (int axis = 0; axis < 3; ++axis) {
      const Vec3d turn = unit_axis(axis) * (1.0 / lever);
      const Vec3d local = turn * pose.rotation;
      jacobian[axis] = Vec6::of(local + cross(turned, local) * 0.5,
                                cross(turn, to_origin) * constraints.prior_rotation);
      jacobian[3 + axis] = Vec6::of({}, unit_axis(axis) * constraints.prior_rotation);
    }
    for (int row = 0; row < 6; ++row) {
      const Vec6 weighted = jacobian[row].times(constraints.prior_information);
      gradient[row] += weighted.dot(error.values);
      for (int column = 0; column < 6; ++column)
        hessian[row][column] += weighted.dot(jacobian[column].values);
    }
  }

  /// Forbids steps along `normal`, given in the tangent space of `Sums`. The system stays 6x6: that
  /// direction is decoupled from the others, and gets a very large Hessian and a zero gradient.
  VOXREG_HD void fix(const double* normal) {
    Vec6 n{};
    for (int i = 0; i < 6; ++i) n.values[i] = normal[i] / scale(i);
    const double length_before = n.dot(n.values);
    for (int earlier = 0; earlier < fixed_count; ++earlier) {
      const double shared = n.dot(fixed[earlier].values);
      for (int i = 0; i < 6; ++i) n.values[i] -= shared * fixed[earlier].values[i];
    }
    if (fixed_count == 6 || !(n.dot(n.values) > 1e-20 * length_before)) return;
    const double length = std::sqrt(n.dot(n.values));
    for (double& value : n.values) value /= length;
    fixed[fixed_count++] = n;

    const Vec6 coupling = n.times(hessian);
    const double along = n.dot(coupling.values) + 1e4 * strength;
    const double force = n.dot(gradient);
    for (int row = 0; row < 6; ++row) {
      gradient[row] -= force * n.values[row];
      for (int column = 0; column < 6; ++column) {
        hessian[row][column] +=
            n.values[row] * (along * n.values[column] - coupling.values[column]) -
            coupling.values[row] * n.values[column];
      }
    }
  }
};

/// What lock `i` forbids a step to have a part along, in the tangent space of `Sums`.
VOXREG_HD Vec6 lock_normal(const Constraints& constraints, const PivotPose& pose, int i) {
  const Vec3d axis = unit_axis(i % 3);
  return i < 3 ? Vec6::of(axis, {})
               : Vec6::of(cross(pose.rotation * constraints.to_anchor, axis), axis);
}

VOXREG_HD_NOINLINE ScaledSystem constrained_system(const Constraints& constraints,
                                                   const Totals& totals, const PivotPose& pose,
                                                   double damping) {
  ScaledSystem system(totals);
  if (constraints.has_prior) system.add_prior(constraints, pose);
  for (int i = 0; i < 6; ++i) system.hessian[i][i] *= 1.0 + damping;
  for (int i = 0; i < 6 + constraints.held_count; ++i) {
    if (i < 6 && !constraints.locked[i]) continue;
    const Vec6 lock = lock_normal(constraints, pose, i);
    system.fix(i < 6 ? lock.values : constraints.held[i - 6]);
  }
  return system;
}

VOXREG_HD_NOINLINE Step constrained_step(const Constraints& constraints, const Totals& totals,
                                         const PivotPose& pose, double damping) {
  const ScaledSystem system = constrained_system(constraints, totals, pose, damping);
  Totals packed{};
  for (int row = 0, next = 0; row < 6; ++row) {
    for (int column = row; column < 6; ++column)
      packed.values[next++] = system.hessian[row][column];
    packed.values[Totals::kGradient + row] = system.gradient[row];
  }
  // Scale the ridge without the prior, or a strong prior on one axis would stall the others.
  const double ridge = kRidge * system.strength;
  const Step step = newton_step(packed, 0.0, ridge, ridge);
  return {step.rotation * (1.0 / system.lever), step.translation};
}

/// Resets the locked axes to the initial guess, since a step obeys the locks only to first order.
VOXREG_HD_NOINLINE void restore_locks(const Constraints& constraints, const PivotPose& guess,
                                      PivotPose& pose) {
  const auto unlocked = [&](int first, Vec3d v) {
    const bool* locked = constraints.locked + first;
    return Vec3d{locked[0] ? 0.0 : v.x, locked[1] ? 0.0 : v.y, locked[2] ? 0.0 : v.z};
  };
  if (constraints.locked[0] || constraints.locked[1] || constraints.locked[2]) {
    const Vec3d turn = gibbs_vector(pose.rotation * transposed(guess.rotation)) * 2.0;
    pose.rotation = moved_by(guess, {unlocked(0, turn), {}}).rotation;
  }
  const Vec3d moved =
      pose.position - guess.position + (pose.rotation - guess.rotation) * constraints.to_anchor;
  pose.position = pose.position - (moved - unlocked(3, moved));
}

}  // namespace voxreg::core
