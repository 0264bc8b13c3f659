#pragma once

// A patch and its partner voxel as one measurement of the pose. Points on one surface share that
// surface's error, so the covariance counts these and not points.

#include "core/registration/support.hpp"

namespace voxreg::core {

/// Lengths are in voxels, and vectors in the map's axes.
struct SurfaceMatch {
  float weight;        ///< The patch's, less for a gap that is likely an outlier. 0 for no match.
  float whole_weight;  ///< The patch's.
  float solidity;      ///< As in `Patch`.
  Vec3f arm;           ///< From the source's pivot.
  Vec3f away;          ///< To the voxel's mean.
  Vec3f normal;        ///< The mean of both normals.
  Vec3f error;         ///< Half their difference, which is as large as the error of their mean.
  float thickness;
  bool is_line;

  [[nodiscard]] VOXREG_HD float gap() const { return -dot(normal, away); }

  [[nodiscard]] VOXREG_HD bool overlaps() const { return weight > 0 && std::fabs(gap()) < 0.5F; }

  /// From 0 to 1, and inverse to the gap's variance: a thick or bent surface counts less.
  [[nodiscard]] VOXREG_HD float sharpness() const { return flatness(dot(error, error) / 4); }

  /// The same by its thickness alone, which says nothing of how the normals' errors fell.
  [[nodiscard]] VOXREG_HD float flatness(float bend = 0) const {
    constexpr float kSharp = 0.015F;
    return 1 / (1 + (thickness * thickness + bend) / (kSharp * kSharp));
  }
};

VOXREG_HD SurfaceMatch match_of(const SupportProblem& problem, const FloatPose& pose,
                                const Patch& patch, const PlacedPatch& placed, uint32_t partner) {
  const Vec3i offset = around(partner & 31U);
  const Gaussian* voxel = partner == kNone ? nullptr : problem.map.find(placed.cell + offset);
  if (voxel == nullptr) return {};
  const Vec3f axis = voxel->axis.vector();
  // A voxel whose points lie along a line, as on a post, says only that the normal is across it.
  const bool is_post = !patch.is_line && !voxel->axis.is_normal();
  Vec3f other = patch.is_line ? placed.normal
                : is_post     ? placed.normal - axis * dot(axis, placed.normal)
                              : axis;
  other = other * std::copysign(inverse_root(dot(other, other)), dot(other, placed.normal));
  const Vec3f sum = placed.normal + other;
  SurfaceMatch match{
      0,
      patch.weight,
      patch.solidity,
      pose.place.rotation * patch.mean * problem.patch_size,
      offset.as<float>() - placed.from_centre + voxel->mean * problem.inverse_resolution,
      sum * inverse_root(dot(sum, sum)),
      (placed.normal - other) * 0.5F,
      patch.thickness * problem.patch_size,
      patch.is_line};
  if (is_post) match.error = match.error + cross(axis, match.normal) * (1.5F * match.thickness);
  const float misfit = match.gap() / placed.tolerance;
  match.weight = patch.weight / (1 + misfit * misfit);
  return match;
}

/// The Hessian of a surface with `stiffness` at `arm`.
VOXREG_HD Sums hessian_terms(const Sym3& stiffness, Vec3f arm) {
  return expand({stiffness, {}, 0, 0, false, false}, arm, 0, 0);
}

VOXREG_HD void add_match_terms(CheckSums& sums, const SurfaceMatch& match) {
  // Normals with errors seem to face every direction a little. A direction stands out from that if
  // it has this many times the information. The floor is for a scene with no noise.
  constexpr float kAboveNoise = 5;
  constexpr float kLeastSlope = 0.01F;
  const float gap = match.gap();
  const float weight = match.weight * larger(match.solidity, 0.5F) * match.sharpness();
  const Sym3 facing = outer(match.normal);
  sums.gaps +=
      expand({facing * weight, match.normal * (weight * gap), weight * gap * gap, 0, false, false},
             match.arm, 0, 0);
  sums.support.values[CheckSums::kGapWeight] += weight;
  sums.support.values[CheckSums::kGapWeight + 1] += weight * weight;
  const float counted = match.overlaps() ? match.whole_weight * match.sharpness() : 0.0F;
  sums.support.values[CheckSums::kDistanceWeight] += counted;
  sums.support.values[CheckSums::kSquaredDistance] +=
      counted * (gap * gap + match.thickness * match.thickness);
  const Sym3 noise = outer(match.error) * kAboveNoise + diagonal(kLeastSlope * kLeastSlope);
  sums.excess += hessian_terms(
      (facing + noise * -1.0F) * (match.weight * match.solidity * match.flatness()), match.arm);
}

/// Adds all the terms of a patch. `placed` is read only if `best` has a partner.
VOXREG_HD void add_check_terms(CheckSums& sums, const SupportProblem& problem,
                               const FloatPose& pose, const Patch& patch, const PlacedPatch& placed,
                               Comparison best) {
  add_support_terms(sums.support, patch, best.fit);
  const SurfaceMatch match = match_of(problem, pose, patch, placed, best.partner);
  sums.support.values[CheckSums::kOverlap] +=
      match.overlaps() || best.fit > 0 ? patch.weight : 0.0F;
  add_match_terms(sums, match);
}

/// The same for patch `i`.
VOXREG_HD void add_check_terms(CheckSums& sums, const SupportProblem& problem,
                               const FloatPose& pose, uint32_t i) {
  const Patch patch = problem.patches[i];
  if (!(patch.weight > 0)) return;
  PlacedPatch placed{};
  const Comparison best =
      place(problem, pose, patch, placed) ? compared(problem, placed) : Comparison{};
  add_check_terms(sums, problem, pose, patch, placed, best);
}

/// Lists each patch's match, for the rare pose whose sums do not say enough.
struct ListMatches {
  SupportProblem problem;
  FloatPose pose;
  SurfaceMatch* matches;

  VOXREG_HD void operator()(uint32_t i) const {
    const Patch patch = problem.patches[i];
    PlacedPatch placed{};
    const bool is_near = patch.weight > 0 && place(problem, pose, patch, placed);
    matches[i] =
        match_of(problem, pose, patch, placed, is_near ? compared(problem, placed).partner : kNone);
  }
};

}  // namespace voxreg::core
