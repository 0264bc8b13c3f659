#pragma once

// Solves the 6x6 normal equations, and applies the step to a pose.

#include "core/registration/problem.hpp"

namespace voxreg::core {

struct Step {
  Vec3d rotation;
  Vec3d translation;
};

/// The Hessian's trace over rotation (`first` 0) or translation (`first` 3).
VOXREG_HD double block_trace(const Totals& totals, int first) {
  return totals.hessian(first, first) + totals.hessian(first + 1, first + 1) +
         totals.hessian(first + 2, first + 2);
}

/// The ridge added to the Hessian's diagonal, as a fraction of each block's trace. It is just above
/// float rounding, so it stops drift along unconstrained directions without moving the solution.
constexpr double kRidge = 3e-7;

/// Solves (H + damping diag(H) + ridge) step = -g by L D L'.
VOXREG_HD Step newton_step(const Totals& totals, double damping, double rotation_ridge,
                           double translation_ridge) {
  double lower[6][6];   // L below the diagonal; 1 / D on it.
  double scaled[6][6];  // L D.
  double x[6];
  VOXREG_UNROLL
  for (int row = 0; row < 6; ++row) {
    const double ridge = row < 3 ? rotation_ridge : translation_ridge;
    double pivot = totals.hessian(row, row) * (1.0 + damping) + ridge;
    x[row] = -totals.values[Totals::kGradient + row];
    VOXREG_UNROLL
    for (int column = 0; column < row; ++column) {
      double entry = totals.hessian(row, column);
      VOXREG_UNROLL
      for (int i = 0; i < column; ++i) entry -= scaled[row][i] * lower[column][i];
      scaled[row][column] = entry;
      lower[row][column] = entry * lower[column][column];
      pivot -= entry * lower[row][column];
      x[row] -= lower[row][column] * x[column];
    }
    lower[row][row] = ridge > 0.0 ? 1.0 / larger(pivot, ridge) : 0.0;
  }
  VOXREG_UNROLL
  for (int row = 5; row >= 0; --row) {
    x[row] *= lower[row][row];
    VOXREG_UNROLL
    for (int i = row + 1; i < 6; ++i) x[row] -= lower[i][row] * x[i];
  }
  return {{x[0], x[1], x[2]}, {x[3], x[4], x[5]}};
}

VOXREG_HD Step newton_step(const Totals& totals, double damping) {
  return newton_step(totals, damping, kRidge * block_trace(totals, 0),
                     kRidge * block_trace(totals, 3));
}

/// Applies a step to a pose. The rotation uses the Cayley map, which is orthonormal, matches the
/// exponential map to second order, and needs no trigonometry (doubles are slow on most GPUs).
VOXREG_HD PivotPose moved_by(const PivotPose& pose, const Step& step) {
  const Vec3d h = step.rotation * 0.5;
  const double s = 2.0 / (1.0 + dot(h, h));
  const Mat3d turn{{1 - s * (h.y * h.y + h.z * h.z), s * (h.x * h.y - h.z), s * (h.x * h.z + h.y)},
                   {s * (h.x * h.y + h.z), 1 - s * (h.x * h.x + h.z * h.z), s * (h.y * h.z - h.x)},
                   {s * (h.x * h.z - h.y), s * (h.y * h.z + h.x), 1 - s * (h.x * h.x + h.y * h.y)}};
  return {turn * pose.rotation, pose.position + step.translation};
}

}  // namespace voxreg::core
