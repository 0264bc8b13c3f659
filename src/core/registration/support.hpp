#pragma once

// The per-patch terms of support, which docs/maths.md defines. The constants were chosen together,
// on LiDAR, terrestrial and depth-camera scans, to separate right poses from wrong ones.

#include "core/registration/patches.hpp"
#include "core/registration/problem.hpp"

namespace voxreg::core {

/// Where support's sums lie in a `Sums`. A sum of w (n . u)^4 over normals n is a polynomial in the
/// direction u, whose 15 coefficients are sums of `quartic_terms(n)`.
struct SupportSums {
  static constexpr int kTerms = 15;
  static constexpr int kTested = 0;        ///< Those of the patches that are near the target.
  static constexpr int kFitting = kTerms;  ///< Those of the patches that fit.
  static constexpr int kWeight = 30;       ///< The weight of all patches.
  static constexpr int kFittingWeight = 31;
};

struct QuarticTerms {
  float values[SupportSums::kTerms];
};

/// Every product of four components of `v`.
VOXREG_HD QuarticTerms quartic_terms(Vec3f v) {
  const Sym3 s = outer(v);
  return {{s.xx * s.xx, s.yy * s.yy, s.zz * s.zz, s.xx * s.xy, s.xx * s.xz, s.yy * s.xy,
           s.yy * s.yz, s.zz * s.xz, s.zz * s.yz, s.xx * s.yy, s.xx * s.zz, s.yy * s.zz,
           s.xx * s.yz, s.yy * s.xz, s.zz * s.xy}};
}

struct SupportProblem {
  Patches patches;
  MapView map;
  float inverse_resolution;  ///< The map's.
  float patch_size;          ///< A patch's cell, in voxels. At least 1.

  [[nodiscard]] VOXREG_HD uint32_t size() const { return patches.groups.input.size; }
};

/// What the target says about one patch.
struct PatchMatch {
  /// With this many voxels around a patch, the target was sampled well enough there to have seen
  /// it.
  static constexpr int kWellSeen = 5;

  int occupied;  ///< How many of the 27 voxels around it are occupied, or at least `kWellSeen`.
  float fit;     ///< From 0 to 1: a voxel lies in its plane, and is parallel to it.
  float miss;    ///< From 0 to 1: a parallel voxel lies beside its plane.

  /// How much the patch counts. A doubled surface contradicts a pose more than a missing one, which
  /// may only be hidden.
  [[nodiscard]] VOXREG_HD float tested() const {
    const float seen = ramp(static_cast<float>(occupied) / kWellSeen);
    return larger(seen, larger(fit, miss)) + miss * (1 - fit);
  }

  /// `away` runs from the patch to the voxel's mean. Lengths are in voxels.
  VOXREG_HD void compare(Vec3f normal, float tolerance, Vec3f away, VoxelAxis axis, bool is_line) {
    constexpr float kSoftness = 0.7F;
    constexpr float kWithoutNormal = 0.7F;  // A voxel with no normal is weaker evidence.
    const Vec3f other = axis.vector();
    const float cosine = dot(normal, other);
    float parallel = ramp((1 - cosine * cosine) / kSoftness) * kWithoutNormal;
    float gap = dot(normal, away);
    float gap_squared = gap * gap;
    if (axis.is_normal() && !is_line) {
      parallel = ramp(cosine * cosine / kSoftness);
      // Measure along the mean of both normals. That gives no gap on a curved surface.
      gap += dot(other, away) * std::copysign(1.0F, cosine);
      gap_squared = gap * gap / (2 + 2 * std::fabs(cosine));
    }
    const float closeness = 1 - gap_squared / (tolerance * tolerance);
    fit = larger(fit, parallel * ramp(closeness / kSoftness));
    if (closeness < 0) miss = larger(miss, parallel);
  }
};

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
      0.08F * std::sqrt(problem.patch_size) + 0.7F * patch.thickness * problem.patch_size;
  for (int i = 13; i < 13 + 27 && match.fit < 1; ++i) {  // Starts with the patch's own voxel.
    const Vec3i offset = Offsets{1, 3}[i % 27];
    const Vec3f to_centre = offset.as<float>() - from_centre;
    const Vec3f to_wall = at_least(
        Vec3f{std::fabs(to_centre.x), std::fabs(to_centre.y), std::fabs(to_centre.z)} - all(0.5F),
        0);
    if (match.occupied >= PatchMatch::kWellSeen && dot(to_wall, to_wall) > kReach * kReach)
      continue;
    const Gaussian* voxel = problem.map.find(cell + offset);
    if (voxel == nullptr) continue;
    ++match.occupied;
    const Vec3f away = to_centre + voxel->mean * problem.inverse_resolution;
    if (dot(away, away) > kReach * kReach) continue;
    match.compare(normal, tolerance, away, voxel->axis, patch.is_line);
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
  const float tested = patch.weight * match.tested();
  const float fitting = patch.weight * match.fit;
  const QuarticTerms terms = quartic_terms(patch.normal);
  VOXREG_UNROLL
  for (int term = 0; term < SupportSums::kTerms; ++term) {
    sums.values[SupportSums::kTested + term] += tested * terms.values[term];
    sums.values[SupportSums::kFitting + term] += fitting * terms.values[term];
  }
  sums.values[SupportSums::kFittingWeight] += fitting;
}

}  // namespace voxreg::core
