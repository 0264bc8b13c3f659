#pragma once

// A registration problem, and the functor that every reduction sums.

#include "core/map/voxel.hpp"
#include "core/registration/sums.hpp"
#include "core/spatial/searches.hpp"

namespace voxreg::core {

/// The source's pose: its orientation, and where its pivot lies in the target's frame.
struct PivotPose {
  Mat3d rotation;
  Vec3d position;
};

/// A pose narrowed to floats for the points. The large part of the position is taken out first.
struct FloatPose {
  PivotTransform place;
  Vec3i cell;       ///< Voxel methods: the pivot's cell, from whose corner `place.shift` counts.
  Vec3f remainder;  ///< Nearest-point methods: what `place.shift` lost to rounding.
  NeighborRank* matches;  ///< Nearest-point methods: each source point's match at this pose.
};

/// Lets several threads share one point: each takes every `parts`-th voxel, from `part` on.
struct LaneSlice {
  int part = 0;
  int parts = 1;
};

/// A list of cell offsets: those in a cube that are no longer than a limit.
struct Offsets {
  int reach;  ///< The cube runs from -reach to reach along each axis.
  int limit_squared;

  [[nodiscard]] VOXREG_HD int size() const {
    return limit_squared == 1 ? 7 : (2 * reach + 1) * (2 * reach + 1) * (2 * reach + 1);
  }

  /// May be longer than the limit, and is then to be skipped.
  [[nodiscard]] VOXREG_HD Vec3i operator[](int i) const {
    if (limit_squared <= 1) {  // The cell itself, then its faces.
      const int side = i == 0 ? 0 : i % 2 * 2 - 1;
      return {i <= 2 ? side : 0, i == 3 || i == 4 ? side : 0, i >= 5 ? side : 0};
    }
    if (reach == 1) return Vec3i{i / 9, i / 3 % 3, i % 3} - all(1);  // Constants divide quickly.
    const int edge = 2 * reach + 1;
    return Vec3i{i / edge / edge, i / edge % edge, i % edge} - all(reach);
  }
};

/// Matches a point with the voxels around it.
struct VoxelMatcher {
  MapView map;
  float resolution;
  float inverse_resolution;
  Offsets offsets;
  float max_weight;

  VOXREG_HD void match(PointQuadratic& quadratic, const Factor& factor, const FloatPose& frame,
                       Vec3f arm, const Sym3& covariance, LaneSlice share) const {
    const Vec3f moved = arm + frame.place.shift;
    const Vec3f whole = floor(moved * inverse_resolution);
    if (!within(whole, 4.0F * kCellReach)) return;
    const Vec3i cell = frame.cell + whole.as<int32_t>();
    const Vec3f from_centre = moved - (whole + all(0.5F)) * resolution;
    for (int i = share.part, end = offsets.size(); i < end; i += share.parts) {
      const Vec3i offset = offsets[i];
      if (dot(offset, offset) > offsets.limit_squared) continue;
      const Gaussian* found = map.find(cell + offset);
      if (found == nullptr) continue;
      const Gaussian voxel = *found;
      if (voxel.weight == 0) continue;
      const Vec3f residual = from_centre - offset.as<float>() * resolution - voxel.mean;
      factor.add(quadratic, residual, voxel.covariance, covariance,
                 smaller(voxel.weight, max_weight));
    }
  }
};

/// Matches a point with the target point that an earlier pass found for it.
struct NearestMatcher {
  BoxTree tree;
  const Sym3* covariances;   ///< The target's, or null.
  Vec3d origin;              ///< The target's.
  NeighborRank* matches[2];  ///< For the accepted pose and the trial, in turn.

  VOXREG_HD void match(PointQuadratic& quadratic, const Factor& factor, const FloatPose& frame,
                       uint32_t i, Vec3f arm, const Sym3& covariance) const {
    const uint32_t found = index_of(frame.matches[i]);
    if (found >= tree.size) return;
    const Vec3f residual =
        arm - (tree.points[found].position - frame.place.shift) + frame.remainder;
    factor.add(quadratic, residual, covariances != nullptr ? covariances[found] : Sym3{},
               covariance, 1);
  }
};

struct Problem {
  const Point* points;      ///< The source's.
  const Sym3* covariances;  ///< The source's, or null.
  uint32_t size;
  uint32_t stride;  ///< Element i is point i times this; above 1 only for voxel methods.
  bool points_are_voxels;
  Vec3f pivot;
  /// Points farther from the pivot are strays. One that both clouds share would have the lever to
  /// fix the rotation by itself.
  float longest_arm_squared;
  Factor factor;
  bool by_voxels;  ///< Which of the two matchers is set.
  VoxelMatcher voxels;
  NearestMatcher nearest;

  /// Roughly what a point costs in one pass, counted in voxel lookups.
  [[nodiscard]] VOXREG_HD uint32_t lookups_per_point() const {
    return by_voxels ? static_cast<uint32_t>(voxels.offsets.size()) : 32;
  }

  /// `side` says which of the two match buffers belongs to this pose.
  [[nodiscard]] VOXREG_HD FloatPose float_pose(const PivotPose& pose, int side) const {
    FloatPose frame{{pivot, pose.rotation.as<float>(), {}}, {}, {}, nullptr};
    if (by_voxels) {
      const Vec3d coordinates = voxels.map.grid.coordinates(pose.position);
      const bool near = within(coordinates, 8.0 * kCellReach);
      const Vec3d cell = near ? floor(coordinates) : all(16.0 * kCellReach);
      frame.cell = cell.as<int32_t>();
      if (near) frame.place.shift = ((coordinates - cell) * voxels.map.grid.resolution).as<float>();
    } else {
      const Vec3d shift = pose.position - nearest.origin;
      frame.place.shift = within(shift, 1e38) ? shift.as<float>() : all(kInfinity);
      frame.remainder = (shift - frame.place.shift.as<double>()).as<float>();
      frame.matches = side == 0 ? nearest.matches[0] : nearest.matches[1];
    }
    return frame;
  }

  /// The pass that the nearest-point methods need before each linearisation.
  [[nodiscard]] VOXREG_HD NearestSearch search_at(const FloatPose& frame) const {
    return {{size, points}, frame.place, 1, factor.limit_squared, false, frame.matches};
  }

  [[nodiscard]] VOXREG_HD PointQuadratic quadratic_at(const FloatPose& frame, uint32_t i, Vec3f arm,
                                                      LaneSlice share) const {
    const Sym3 covariance =
        covariances != nullptr ? rotated(covariances[i], frame.place.rotation) : Sym3{};
    PointQuadratic quadratic{};
    if (dot(arm, arm) > longest_arm_squared) return quadratic;
    if (by_voxels) {
      voxels.match(quadratic, factor, frame, arm, covariance, share);
    } else {
      nearest.match(quadratic, factor, frame, i, arm, covariance);
    }
    return quadratic;
  }
};

/// What one pass evaluates: a linearisation at `frame`, and for Levenberg-Marquardt how the move
/// from `accepted` changed the cost. That is measured under the accepted correspondences and
/// weights, since losing a match would otherwise pass for progress.
struct Pass {
  FloatPose frame;
  bool compare;
  FloatPose accepted;
  PivotTransform move;  ///< From a source point to its displacement.
};

/// What source point `i` adds to a pass.
VOXREG_HD Sums point_terms(const Problem& problem, const Pass& pass, uint32_t i,
                           LaneSlice share = {}) {
  i *= problem.stride;
  const Point point = problem.points[i];
  float change = 0.0F;
  if (pass.compare) {
    const PointQuadratic before =
        problem.quadratic_at(pass.accepted, i, pass.accepted.place.arm(point.position), share);
    const Vec3f step = pass.move(point.position);
    change = dot(step, before.gradient + before.hessian * step * 0.5F);
  }
  const Vec3f arm = pass.frame.place.arm(point.position);
  const float points = problem.points_are_voxels ? static_cast<float>(point.tag) : 1.0F;
  return expand(problem.quadratic_at(pass.frame, i, arm, share), arm, points, change);
}

}  // namespace voxreg::core
