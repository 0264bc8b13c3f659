#pragma once

#include "core/registration/factor.hpp"

namespace voxreg::core {

/// The normal equations, cost and counts that one pass sums: 32 values, one per lane of a warp.
///
/// The tangent space is a rotation about the source's pivot, followed by a translation, both in the
/// target's axes. The public API converts to its own convention.
template <typename T>
struct SumsOf {
  static constexpr int kGradient = 21;  ///< Follows the Hessian's upper triangle, stored by row.
  static constexpr int kCost = 27;
  static constexpr int kTrialChange = 28;  ///< The cost change, with the previous correspondences.
  static constexpr int kInliers = 29;
  static constexpr int kFitting = 30;
  static constexpr int kBestScores = 31;
  static constexpr int kSize = 32;

  T values[kSize];

  [[nodiscard]] VOXREG_HD T hessian(int row, int column) const {
    const int low = smaller(row, column);
    return values[low * (11 - low) / 2 + larger(row, column)];
  }

  template <typename U>
  VOXREG_HD void operator+=(const SumsOf<U>& other) {
    VOXREG_UNROLL
    for (int i = 0; i < kSize; ++i) values[i] += other.values[i];
  }
};
using Sums = SumsOf<float>;
using Totals = SumsOf<double>;

/// Expands a point's 3x3 quadratic (A, b) to H = J' A J and g = J' b, with J = [-[arm]x, I]. `arm`
/// is the point's offset from the pivot, and `points` is how many source points it represents.
VOXREG_HD Sums expand(const PointQuadratic& quadratic, Vec3f arm, float points,
                      float trial_change) {
  const Sym3& a = quadratic.hessian;
  const Vec3f x = cross(arm, Vec3f{a.xx, a.xy, a.xz});  // The columns of [arm]x A.
  const Vec3f y = cross(arm, Vec3f{a.xy, a.yy, a.yz});
  const Vec3f z = cross(arm, Vec3f{a.xz, a.yz, a.zz});
  const Vec3f row0 = cross(arm, Vec3f{x.x, y.x, z.x});
  const Vec3f row1 = cross(arm, Vec3f{x.y, y.y, z.y});
  const Vec3f row2 = cross(arm, Vec3f{x.z, y.z, z.z});
  const Vec3f torque = cross(arm, quadratic.gradient);
  // clang-format off
  return {{row0.x, row0.y, row0.z, x.x, y.x, z.x,
                   row1.y, row1.z, x.y, y.y, z.y,
                           row2.z, x.z, y.z, z.z,
                                   a.xx, a.xy, a.xz,
                                         a.yy, a.yz,
                                               a.zz,
           torque.x, torque.y, torque.z, quadratic.gradient.x, quadratic.gradient.y, quadratic.gradient.z,
           quadratic.cost, trial_change, quadratic.inlier ? points : 0.0F, quadratic.fits ? points : 0.0F,
           quadratic.best_score}};
  // clang-format on
}

}  // namespace voxreg::core
