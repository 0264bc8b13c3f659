#pragma once

// The per-patch terms of support, which docs/maths.md defines. The constants were chosen together,
// on LiDAR, terrestrial and depth-camera scans, to separate right poses from wrong ones.

#include "core/registration/patches.hpp"
#include "core/registration/problem.hpp"

namespace voxreg::core {

/// The sums of a pass of the check. docs/maths.md defines them.
template <typename T>
struct CheckSumsOf {
  // The places in `support`. Each matrix is a weighted sum of n n' over the patches' normals, in
  // the order of `Sym3`.
  static constexpr int kTested = 0;   ///< The matrix of the patches that are near the target.
  static constexpr int kFitting = 6;  ///< The matrix of the patches that fit.
  static constexpr int kWeight = 12;  ///< The weight of all patches.
  static constexpr int kFittingWeight = 13;
  static constexpr int kFar = 14;      ///< The matrix of the patches that are not near the target.
  static constexpr int kOverlap = 20;  ///< The weight of the patches that overlap the target.
  static constexpr int kSquaredDistance = 21;  ///< Weighted, to the target's surface.
  static constexpr int kDistanceWeight = 22;
  static constexpr int kGapWeight = 23;  ///< The weight in `gaps`, and then its square.

  SumsOf<T> support;
  SumsOf<T> gaps;    ///< The normal equations of the gaps between matched surfaces.
  SumsOf<T> excess;  ///< Their Hessian, less what the errors of the normals could give it.

  template <typename U>
  VOXREG_HD void operator+=(const CheckSumsOf<U>& other) {
    support += other.support;
    gaps += other.gaps;
    excess += other.excess;
  }
};
using CheckSums = CheckSumsOf<float>;
using CheckTotals = CheckSumsOf<double>;

struct SupportProblem {
  const Patch* patches;
  uint32_t size;
  Mat3d to_source;  ///< Rotates the patches' axes to the source's. Their origin is its pivot.
  bool is_2d;
  MapView map;
  float inverse_resolution;  ///< The map's.
  float patch_size;          ///< A patch's cell, in voxels. At least 1.

  /// The pose that takes the patches' frame to the map's.
  [[nodiscard]] VOXREG_HD FloatPose float_pose(const PivotPose& of_source) const {
    return pose_in_grid(map.grid, {of_source.rotation * to_source, of_source.position}, {});
  }
};

struct SupportJob {
  const SupportProblem* problem;
  PivotPose pose;
};

/// A patch in the map's frame. Lengths are in voxels.
struct PlacedPatch {
  Vec3i cell;
  Vec3f from_centre;
  Vec3f normal;
  float tolerance;  ///< The gap at which it no longer fits a voxel.
  bool is_line;
};

/// The fit of a patch that has no occupied voxel around it. Other fits are from 0 to 1.
constexpr float kNotNear = -1;
constexpr uint32_t kVoxelsAround = 27;

/// `pose` takes the patches' frame to the map's. Returns false if the patch is beyond any map.
VOXREG_HD bool place(const SupportProblem& problem, const FloatPose& pose, const Patch& patch,
                     PlacedPatch& placed) {
  const Vec3f moved = pose.place.rotation * patch.mean * problem.patch_size +
                      pose.place.shift * problem.inverse_resolution;
  const Vec3f whole = floor(moved);
  if (!within(whole, 4.0F * kCellReach)) return false;
  placed = {pose.cell + whole.as<int32_t>(), moved - whole - all(0.5F),
            pose.place.rotation * patch.normal,
            0.09F * std::sqrt(problem.patch_size) + 0.7F * patch.thickness * problem.patch_size,
            patch.is_line};
  return true;
}

/// From 0 to 1: whether a voxel lies in the patch's plane, and is parallel to it. `away` runs from
/// the patch to the voxel's mean.
VOXREG_HD float fit_to_voxel(const PlacedPatch& patch, Vec3f away, VoxelAxis axis) {
  constexpr float kSoftness = 0.7F;
  constexpr float kWithoutNormal = 0.7F;  // A voxel with no normal is weaker evidence.
  const Vec3f other = axis.vector();
  const float cosine = dot(patch.normal, other);
  float parallel = 1;  // The normal of a 2D scan's voxel says nothing about the line in it.
  float gap = dot(patch.normal, away);
  if (!axis.is_normal()) {
    parallel = ramp((1 - cosine * cosine) / kSoftness) * (patch.is_line ? 1 : kWithoutNormal);
  } else if (!patch.is_line) {
    parallel = ramp(cosine * cosine / kSoftness);
    // Measure along the mean of both normals. That gives no gap on a curved surface.
    gap = (gap + dot(other, away) * std::copysign(1.0F, cosine)) *
          inverse_root(2 + 2 * std::fabs(cosine));
  }
  return parallel * ramp((1 - gap * gap / (patch.tolerance * patch.tolerance)) / kSoftness);
}

/// How a patch compares with the voxels around it. Both members can only improve, in any order.
struct Comparison {
  float fit = kNotNear;
  /// The nearest parallel voxel, whether it fits or not: the bits of its cost, with its number in
  /// the lowest five.
  uint32_t partner = kNone;
};

/// The offset of one of the voxels around a patch. Number 0 is its own.
VOXREG_HD Vec3i around(uint32_t number) {
  return Offsets{1, 3}[static_cast<int>((number + 13) % kVoxelsAround)];
}

/// `best`, improved by the voxel of that number.
VOXREG_HD Comparison compared(const SupportProblem& problem, const PlacedPatch& patch,
                              uint32_t number, Comparison best) {
  constexpr float kReach = 0.85F;  // Voxels whose mean is farther are not compared.
  const Vec3f to_centre = around(number).as<float>() - patch.from_centre;
  const Vec3f to_wall = at_least(
      Vec3f{std::fabs(to_centre.x), std::fabs(to_centre.y), std::fabs(to_centre.z)} - all(0.5F), 0);
  const float nearest = dot(to_wall, to_wall);
  if ((best.fit >= 0 && nearest > kReach * kReach) ||
      (best.fit >= 1 && bit_cast<uint32_t>(nearest) > (best.partner | 31U)))
    return best;
  const Gaussian* voxel = problem.map.find(patch.cell + around(number));
  if (voxel == nullptr) return best;
  const Vec3f away = to_centre + voxel->mean * problem.inverse_resolution;
  const float squared = larger(dot(away, away), nearest);
  if (!(squared <= kReach * kReach)) return {larger(best.fit, 0.0F), best.partner};
  best.fit = larger(best.fit, fit_to_voxel(patch, away, voxel->axis));
  const Vec3f axis = voxel->axis.vector();
  const float along = dot(patch.normal, axis) * dot(patch.normal, axis);
  // A voxel that is only a line is the last choice, and one that is only a point is none.
  const float turned = patch.is_line             ? 0.0F
                       : voxel->axis.is_normal() ? larger(1 - along, 0.0F)
                                                 : 0.4F + along + (1 - dot(axis, axis));
  if (turned > 0.5F) return best;
  const float gap = dot(patch.normal, away);
  const float cost = squared + 3 * gap * gap + larger(turned, 0.0F);
  return {best.fit, smaller(best.partner, (bit_cast<uint32_t>(cost) & ~31U) | number)};
}

VOXREG_HD Comparison compared(const SupportProblem& problem, const PlacedPatch& patch) {
  Comparison best;
  for (uint32_t number = 0; number < kVoxelsAround; ++number)
    best = compared(problem, patch, number, best);
  return best;
}

/// Adds the terms of a patch whose best fit is `fit`.
VOXREG_HD void add_support_terms(Sums& sums, const Patch& patch, float fit) {
  sums.values[CheckSums::kWeight] += patch.weight;
  const float far = fit < 0 ? patch.weight * patch.solidity : 0.0F;
  const float near = fit < 0 ? 0.0F : patch.weight;
  fit = larger(fit, 0.0F);
  sums.values[CheckSums::kFittingWeight] += patch.weight * fit;
  // A patch that may be no surface still counts for the pose if it fits, but not against it.
  const float fitting = patch.weight * fit * larger(patch.solidity, 0.7F);
  const float tested = fitting + near * (1 - fit) * patch.solidity;
  const Sym3 n = outer(patch.normal);
  const float terms[] = {n.xx, n.xy, n.xz, n.yy, n.yz, n.zz};
  VOXREG_UNROLL
  for (int term = 0; term < 6; ++term) {
    sums.values[CheckSums::kFar + term] += far * terms[term];
    sums.values[CheckSums::kTested + term] += tested * terms[term];
    sums.values[CheckSums::kFitting + term] += fitting * terms[term];
  }
}

}  // namespace voxreg::core
