#pragma once

#include "core/math/symmetric_eigen.hpp"

namespace voxreg::core {

/// The orientation of a voxel's points, in 32 bits: the normal of a plane, the direction of a line,
/// or a zero vector if they have neither.
struct VoxelAxis {
  uint32_t bits;  ///< Ten for each component, and then one that marks a plane.

  /// From the spread of `count` points.
  [[nodiscard]] VOXREG_HD static VoxelAxis of_scatter(const SymmetricEigen& spread,
                                                      uint32_t count) {
    const SymmetricEigen axes = ascending(spread);
    if (count < 2 || !(axes.values.z > 0)) return packed({}, false);
    const bool plane = count >= 3 && axes.values.y >= 0.02F * axes.values.z;
    return packed(plane ? axes.vectors.x : axes.vectors.z, plane);
  }

  /// From the points' own covariances, which describe the surface however few the points are.
  [[nodiscard]] VOXREG_HD static VoxelAxis of_covariance(const Sym3& covariance) {
    const SymmetricEigen axes = ascending(decompose(covariance));
    const bool plane = axes.values.x < 0.9F * axes.values.z;
    return packed(plane ? axes.vectors.x : Vec3f{}, plane);
  }

  [[nodiscard]] VOXREG_HD bool is_normal() const { return (bits >> 30U) != 0; }

  [[nodiscard]] VOXREG_HD Vec3f vector() const {
    const Vec3<uint32_t> steps{bits & 1023U, bits >> 10U & 1023U, bits >> 20U & 1023U};
    return (steps.as<float>() - all(511.0F)) * (1.0F / 511.0F);
  }

 private:
  [[nodiscard]] VOXREG_HD static VoxelAxis packed(Vec3f unit, bool is_normal) {
    if (!within(unit, 1.0005F)) unit = {};
    const Vec3<uint32_t> steps = (unit * 511.0F + all(511.5F)).as<uint32_t>();
    return {steps.x | steps.y << 10U | steps.z << 20U | (is_normal ? 1U << 30U : 0U)};
  }
};

}  // namespace voxreg::core
