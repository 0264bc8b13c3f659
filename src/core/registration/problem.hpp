#pragma once

// A registration problem, and the per-point terms that every reduction sums.

#include "core/map/voxel.hpp"
#include "core/registration/sums.hpp"
#include "core/spatial/searches.hpp"

namespace voxreg::core {

/// The source's pose: its orientation, and where its pivot lies in the target's frame.
struct PivotPose {
  Mat3d rotation;
  Vec3d position;
};

/// A pose in floats, for per-point work. A large offset is removed first, to keep precision.
struct FloatPose {
  PivotTransform place;
  Vec3i cell;             ///< Voxel methods: the pivot's cell. `place.shift` is from its corner.
  Vec3f remainder;        ///< Nearest-point methods: the rounding error of `place.shift`.
  NeighborRank* matches;  ///< Nearest-point methods: the correspondences at this pose.
};

VOXREG_HD FloatPose pose_in_grid(const Grid& grid, const PivotPose& pose, Vec3f pivot) {
  FloatPose frame{{pivot, pose.rotation.as<float>(), {}}, {}, {}, nullptr};
  const Vec3d coordinates = grid.coordinates(pose.position);
  const bool near = within(coordinates, 8.0 * kCellReach);
  const Vec3d cell = near ? floor(coordinates) : all(16.0 * kCellReach);
  frame.cell = cell.as<int32_t>();
  if (near) frame.place.shift = ((coordinates - cell) * grid.resolution).as<float>();
  return frame;
}

/// Splits one point's voxel lookups among threads: each takes every `parts`-th, starting at `part`.
struct LaneSlice {
  int part = 0;
  int parts = 1;
};

/// The neighbouring cells to look up: the offsets in a cube with squared length <= `limit_squared`.
struct Offsets {
  int reach;  ///< The cube runs from -reach to reach along each axis.
  int limit_squared;

  [[nodiscard]] VOXREG_HD int size() const {
    return limit_squared == 1 ? 7 : (2 * reach + 1) * (2 * reach + 1) * (2 * reach + 1);
  }

  /// The `i`-th offset. The caller must skip it if it is longer than the limit.
  [[nodiscard]] VOXREG_HD Vec3i operator[](int i) const {
    if (limit_squared <= 1) {  // The cell itself, then the six that share a face with it.
      const int side = i == 0 ? 0 : i % 2 * 2 - 1;
      return {i <= 2 ? side : 0, i == 3 || i == 4 ? side : 0, i >= 5 ? side : 0};
    }
    if (reach == 1) return Vec3i{i / 9, i / 3 % 3, i % 3} - all(1);  // Constant divisors are fast.
    const int edge = 2 * reach + 1;
    return Vec3i{i / edge / edge, i / edge % edge, i % edge} - all(reach);
  }
};

/// Matches a source point with the voxels around it, and adds a residual for each.
struct VoxelMatcher {
  MapView map;
  float resolution;
  float inverse_resolution;
  Offsets offsets;
  float max_weight;

  /// Calls `visit(residual, covariance, weight)` for each usable one.
  template <typename Visit>
  VOXREG_HD void for_each_voxel(const FloatPose& frame, Vec3f arm, LaneSlice share,
                                const Visit& visit) const {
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
      visit(from_centre - offset.as<float>() * resolution - voxel.mean, voxel.covariance,
            smaller(voxel.weight, max_weight));
    }
  }

  VOXREG_HD void match(PointQuadratic& quadratic, const Factor& factor, const FloatPose& frame,
                       Vec3f arm, const Sym3& covariance, LaneSlice share) const {
    for_each_voxel(frame, arm, share, [&](Vec3f residual, const Sym3& target, float weight) {
      factor.add(quadratic, residual, target, covariance, weight);
    });
  }
};

/// Adds the residual between a source point and the nearest target point, found in an earlier pass.
struct NearestMatcher {
  BoxTree tree;
  const Sym3* covariances;   ///< The target's, or null.
  Vec3d origin;              ///< The origin of the target's stored points.
  NeighborRank* matches[2];  ///< Double buffer, for the accepted pose and the trial pose.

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

struct SourcePoint {
  Point point;
  Sym3 covariance;  ///< Zero if the source has none.
};

struct Problem {
  const Point* points;      ///< The source's.
  const Sym3* covariances;  ///< The source's, or null.
  uint32_t size;
  uint32_t stride;  ///< Element i is source point i * stride. Above 1 only for voxel methods.
  bool points_are_voxels;
  Vec3f pivot;
  /// Points farther than this from the pivot are ignored as outliers. If both clouds had the same
  /// distant point, its long lever arm would let it determine the rotation alone.
  float longest_arm_squared;
  Factor factor;
  bool by_voxels;  ///< True if `voxels` is the matcher in use, and false if `nearest` is.
  VoxelMatcher voxels;
  NearestMatcher nearest;

  /// Roughly what a point costs in one pass, counted in voxel lookups.
  [[nodiscard]] VOXREG_HD uint32_t lookups_per_point() const {
    return by_voxels ? static_cast<uint32_t>(voxels.offsets.size()) : 32;
  }

  /// `side` says which of the two match buffers belongs to this pose.
  [[nodiscard]] VOXREG_HD FloatPose float_pose(const PivotPose& pose, int side) const {
    if (by_voxels) return pose_in_grid(voxels.map.grid, pose, pivot);
    FloatPose frame{{pivot, pose.rotation.as<float>(), {}}, {}, {}, nullptr};
    const Vec3d shift = pose.position - nearest.origin;
    frame.place.shift = within(shift, 1e38) ? shift.as<float>() : all(kInfinity);
    frame.remainder = (shift - frame.place.shift.as<double>()).as<float>();
    frame.matches = side == 0 ? nearest.matches[0] : nearest.matches[1];
    return frame;
  }

  /// The correspondence search that the nearest-point methods run before each linearisation.
  [[nodiscard]] VOXREG_HD NearestSearch search_at(const FloatPose& frame) const {
    return {{size, points}, frame.place, 1, factor.limit_squared, false, frame.matches};
  }

  [[nodiscard]] VOXREG_HD SourcePoint source(uint32_t i) const {
    const uint32_t index = i * stride;
    return {points[index], covariances != nullptr ? covariances[index] : Sym3{}};
  }

  /// How many of the source's points an element stands for.
  [[nodiscard]] VOXREG_HD float points_in(const Point& element) const {
    return points_are_voxels ? static_cast<float>(element.tag) : 1.0F;
  }

  [[nodiscard]] VOXREG_HD bool is_outlier(Vec3f arm) const {
    return dot(arm, arm) > longest_arm_squared;
  }

  [[nodiscard]] VOXREG_HD PointQuadratic quadratic_at(const FloatPose& frame, uint32_t i, Vec3f arm,
                                                      const Sym3& own, LaneSlice share) const {
    const Sym3 covariance = covariances != nullptr ? rotated(own, frame.place.rotation) : Sym3{};
    PointQuadratic quadratic{};
    if (is_outlier(arm)) return quadratic;
    if (by_voxels) {
      voxels.match(quadratic, factor, frame, arm, covariance, share);
    } else {
      nearest.match(quadratic, factor, frame, i, arm, covariance);
    }
    return quadratic;
  }
};

/// One pass over the source linearises at `frame`. For Levenberg-Marquardt (`compare`), it also
/// measures the change in cost since `accepted`. That uses the accepted pose's correspondences and
/// weights, because otherwise losing a correspondence would look like an improvement.
struct Pass {
  FloatPose frame;
  bool compare;
  FloatPose accepted;
  PivotTransform move;  ///< Maps a source point to its displacement from `accepted` to `frame`.
};

/// The contribution of element `i`, which is `source`, to a pass's Hessian, gradient, cost and
/// counts.
VOXREG_HD Sums point_terms(const Problem& problem, const Pass& pass, const SourcePoint& source,
                           uint32_t i, LaneSlice share = {}) {
  const Vec3f position = source.point.position;
  float change = 0.0F;
  if (pass.compare) {
    const PointQuadratic before = problem.quadratic_at(
        pass.accepted, i, pass.accepted.place.arm(position), source.covariance, share);
    const Vec3f step = pass.move(position);
    change = dot(step, before.gradient + before.hessian * step * 0.5F);
  }
  const Vec3f arm = pass.frame.place.arm(position);
  return expand(problem.quadratic_at(pass.frame, i, arm, source.covariance, share), arm,
                problem.points_in(source.point), change);
}

VOXREG_HD Sums point_terms(const Problem& problem, const Pass& pass, uint32_t i,
                           LaneSlice share = {}) {
  return point_terms(problem, pass, problem.source(i), i, share);
}

}  // namespace voxreg::core
