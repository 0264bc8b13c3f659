#pragma once

// A registration problem, and the functor that every reduction sums.

#include "core/searches.hpp"
#include "core/sums.hpp"
#include "core/voxel.hpp"

namespace voxreg::core {

/// The source's pose: its orientation, and where its pivot lies in the target's frame.
struct PivotPose {
  Mat3d rotation;
  Vec3d position;
};

/// A pose narrowed to floats for the points. The large part of the position is taken out first.
struct Frame {
  Placement place;
  Vec3i cell;       ///< Voxel methods: the pivot's cell, from whose corner `place.shift` counts.
  Vec3f remainder;  ///< Nearest-point methods: what `place.shift` lost to rounding.
  Rank* matches;    ///< Nearest-point methods: each source point's match at this pose.
};

/// Matches a point with the voxels around it.
struct VoxelMatcher {
  MapView map;
  float resolution;
  float inverse_resolution;
  int reach;           ///< Offsets run from -reach to reach along each axis,
  int offset_squared;  ///< and are no longer than the root of this.

  VOXREG_HD void match(Pull& pull, const Factor& factor, const Frame& frame, Vec3f arm,
                       const Sym3& covariance) const {
    const Vec3f moved = arm + frame.place.shift;
    const Vec3f whole = floor(moved * inverse_resolution);
    if (!within(whole, 4.0F * kCellReach)) return;
    const Vec3i cell = frame.cell + whole.as<int32_t>();
    const Vec3f from_centre = moved - (whole + all(0.5F)) * resolution;
    for (int x = -reach; x <= reach; ++x) {
      for (int y = -reach; y <= reach; ++y) {
        for (int z = -reach; z <= reach; ++z) {
          const Vec3i offset{x, y, z};
          if (dot(offset, offset) > offset_squared) continue;
          const Gaussian* found = map.find(cell + offset);
          if (found == nullptr) continue;
          const Gaussian voxel = *found;
          if (voxel.weight == 0) continue;
          const Vec3f residual = from_centre - offset.as<float>() * resolution - voxel.mean;
          factor.add(pull, residual, voxel.covariance, covariance, voxel.weight);
        }
      }
    }
  }
};

/// Matches a point with the target point that an earlier pass found for it.
struct NearestMatcher {
  BoxTree tree;
  const Sym3* covariances;  ///< The target's, or null.
  Vec3d origin;             ///< The target's.
  Rank* matches[2];         ///< For the accepted pose and the trial, in turn.

  VOXREG_HD void match(Pull& pull, const Factor& factor, const Frame& frame, uint32_t i, Vec3f arm,
                       const Sym3& covariance) const {
    const uint32_t found = index_of(frame.matches[i]);
    if (found >= tree.size) return;
    const Vec3f residual =
        arm - (tree.points[found].position - frame.place.shift) + frame.remainder;
    factor.add(pull, residual, covariances != nullptr ? covariances[found] : Sym3{}, covariance, 1);
  }
};

struct Problem {
  const Point* points;      ///< The source's.
  const Sym3* covariances;  ///< The source's, or null.
  uint32_t size;
  bool points_are_voxels;
  Vec3f pivot;
  Factor factor;
  bool by_voxels;  ///< Which of the two matchers is set.
  VoxelMatcher voxels;
  NearestMatcher nearest;

  /// Roughly what a point costs in one pass, counted in voxel lookups.
  [[nodiscard]] VOXREG_HD uint32_t lookups_per_point() const {
    const auto edge = static_cast<uint32_t>(2 * voxels.reach + 1);
    return by_voxels ? edge * edge * edge : 32;
  }

  /// `side` says which of the two match buffers belongs to this pose.
  [[nodiscard]] VOXREG_HD Frame frame_at(const PivotPose& pose, int side) const {
    Frame frame{{pivot, pose.rotation.as<float>(), {}}, {}, {}, nullptr};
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
  [[nodiscard]] VOXREG_HD NearestSearch search_at(const Frame& frame) const {
    return {points, size, frame.place, 1, factor.limit_squared, false, frame.matches};
  }

  [[nodiscard]] VOXREG_HD Pull pull_at(const Frame& frame, uint32_t i, Vec3f arm) const {
    const Sym3 covariance =
        covariances != nullptr ? rotated(covariances[i], frame.place.rotation) : Sym3{};
    Pull pull{};
    if (by_voxels) {
      voxels.match(pull, factor, frame, arm, covariance);
    } else {
      nearest.match(pull, factor, frame, i, arm, covariance);
    }
    return pull;
  }
};

/// What one pass evaluates: a linearisation at `frame`, and for Levenberg-Marquardt how the move
/// from `accepted` changed the cost. That is measured under the accepted correspondences and
/// weights, since losing a match would otherwise pass for progress.
struct Pass {
  Frame frame;
  bool compare;
  Frame accepted;
  Placement move;  ///< From a source point to its displacement.
};

/// Source point `i`'s share of a pass.
VOXREG_HD Sums point_terms(const Problem& problem, const Pass& pass, uint32_t i) {
  const Point point = problem.points[i];
  float change = 0.0F;
  if (pass.compare) {
    const Pull before = problem.pull_at(pass.accepted, i, pass.accepted.place.arm(point.position));
    const Vec3f step = pass.move(point.position);
    change = dot(step, before.force + before.stiffness * step * 0.5F);
  }
  const Vec3f arm = pass.frame.place.arm(point.position);
  const float points = problem.points_are_voxels ? static_cast<float>(point.tag) : 1.0F;
  return expand(problem.pull_at(pass.frame, i, arm), arm, points, change);
}

}  // namespace voxreg::core
