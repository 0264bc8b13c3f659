#pragma once

// The per-patch terms of support, which docs/maths.md defines. The constants were chosen together,
// on LiDAR, terrestrial and depth-camera scans, to separate right poses from wrong ones.

#include "core/registration/patches.hpp"
#include "core/registration/problem.hpp"

namespace voxreg::core {

/// Where support's sums lie in a `Sums`. Each matrix is a weighted sum of n n' over the patches'
/// normals, in the order of `Sym3`.
struct SupportSums {
  static constexpr int kTested = 0;   ///< The matrix of the patches that are near the target.
  static constexpr int kFitting = 6;  ///< The matrix of the patches that fit.
  static constexpr int kWeight = 12;  ///< The weight of all patches.
};

struct SupportProblem {
  Patches patches;
  MapView map;
  float inverse_resolution;  ///< The map's.
  float patch_size;          ///< A patch's cell, in voxels. At least 1.

  [[nodiscard]] VOXREG_HD uint32_t size() const { return patches.groups.input.size; }
};

/// What the target says about one patch.
struct PatchMatch {
  bool is_near;  ///< One of the 27 voxels around it is occupied.
  float fit;     ///< From 0 to 1: a voxel lies in its plane, and is parallel to it.
};

/// From 0 to 1. `away` runs from the patch to the voxel's mean. Lengths are in voxels.
VOXREG_HD float fit_to_voxel(Vec3f normal, bool is_line, float tolerance, Vec3f away,
                             VoxelAxis axis) {
  constexpr float kSoftness = 0.7F;
  constexpr float kWithoutNormal = 0.7F;  // A voxel with no normal is weaker evidence.
  const Vec3f other = axis.vector();
  const float cosine = dot(normal, other);
  float parallel = 1;  // The normal of a 2D scan's voxel says nothing about the line in it.
  float gap = dot(normal, away);
  if (!axis.is_normal()) {
    parallel = ramp((1 - cosine * cosine) / kSoftness) * (is_line ? 1 : kWithoutNormal);
  } else if (!is_line) {
    parallel = ramp(cosine * cosine / kSoftness);
    // Measure along the mean of both normals. That gives no gap on a curved surface.
    gap = (gap + dot(other, away) * std::copysign(1.0F, cosine)) *
          inverse_root(2 + 2 * std::fabs(cosine));
  }
  return parallel * ramp((1 - gap * gap / (tolerance * tolerance)) / kSoftness);
}

/// Compares a patch with the voxels around it. `pose` takes the patches' frame to the map's.
VOXREG_HD PatchMatch match_patch(const SupportProblem& problem, const FloatPose& pose,
                                 const Patch& patch) {
  constexpr float kReach = 0.85F;  // Voxels whose mean is farther are not compared.
  PatchMatch match{};
  const Vec3f moved = pose.place.rotation * patch.mean * problem.patch_size +
                      pose.place.shift * problem.inverse_resolution;
  const Vec3f whole = floor(moved);
  if (!within(whole, 4.0F * kCellReach)) return match;
  const Vec3i cell = pose.cell + whole.as<int32_t>();
  const Vec3f from_centre = moved - whole - all(0.5F);
  const Vec3f normal = pose.place.rotation * patch.normal;
  const float tolerance =
      0.09F * std::sqrt(problem.patch_size) + 0.7F * patch.thickness * problem.patch_size;
  for (int i = 13; i < 13 + 27 && match.fit < 1; ++i) {  // Starts with the patch's own voxel.
    const Vec3i offset = Offsets{1, 3}[i % 27];
    const Vec3f to_centre = offset.as<float>() - from_centre;
    const Vec3f to_wall = at_least(
        Vec3f{std::fabs(to_centre.x), std::fabs(to_centre.y), std::fabs(to_centre.z)} - all(0.5F),
        0);
    if (match.is_near && dot(to_wall, to_wall) > kReach * kReach) continue;
    const Gaussian* voxel = problem.map.find(cell + offset);
    if (voxel == nullptr) continue;
    match.is_near = true;
    const Vec3f away = to_centre + voxel->mean * problem.inverse_resolution;
    if (dot(away, away) > kReach * kReach) continue;
    match.fit =
        larger(match.fit, fit_to_voxel(normal, patch.is_line, tolerance, away, voxel->axis));
  }
  return match;
}

/// Adds the terms of the patch that source point `i` leads, if it leads one.
VOXREG_HD void add_support_terms(Sums& sums, const SupportProblem& problem, const FloatPose& pose,
                                 uint32_t i) {
  const Patch patch = problem.patches.at(i);
  if (!(patch.weight > 0)) return;
  sums.values[SupportSums::kWeight] += patch.weight;
  const PatchMatch match = match_patch(problem, pose, patch);
  if (!match.is_near) return;
  // A patch that may be no surface still counts for the pose if it fits, but not against it.
  const float fitting = patch.weight * match.fit * larger(patch.solidity, 0.7F);
  const float tested = fitting + patch.weight * (1 - match.fit) * patch.solidity;
  const Sym3 n = outer(patch.normal);
  const float terms[] = {n.xx, n.xy, n.xz, n.yy, n.yz, n.zz};
  VOXREG_UNROLL
  for (int term = 0; term < 6; ++term) {
    sums.values[SupportSums::kTested + term] += tested * terms[term];
    sums.values[SupportSums::kFitting + term] += fitting * terms[term];
  }
}

}  // namespace voxreg::core
