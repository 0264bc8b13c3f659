#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <voxreg/geometry.hpp>

namespace voxreg::cli {

struct PoseError {
  double metres = 0.0;
  double degrees = 0.0;
};

/// Returns the translation and the rotation angle of `inverse(reference) * estimate`.
PoseError pose_error(const Pose& reference, const Pose& estimate);

struct TrajectoryError {
  PoseError step;  ///< The median error of the frame-to-frame motion.
  /// The mean of end-point error / length over all 20, 40 and 60 m segments. Absent for a drive
  /// under 20 m.
  std::optional<double> drift_percent;
};

/// Compares relative motions, so the two world frames need not agree. Throws
/// `std::invalid_argument` unless both have the same number of poses, and at least two.
TrajectoryError trajectory_error(const std::vector<Pose>& reference,
                                 const std::vector<Pose>& estimate);

/// The mean of end-point error / length over KITTI's segments.
struct KittiError {
  double translation_percent = 0.0;
  double degrees_per_metre = 0.0;
  std::size_t segments = 0;
};

/// The odometry benchmark's official metric: segments of 100, 200, ... 800 m from every tenth pose.
/// Absent for a drive of 100 m or less. Throws as `trajectory_error` does.
std::optional<KittiError> kitti_error(const std::vector<Pose>& reference,
                                      const std::vector<Pose>& estimate);

/// The RMS distance between the positions, after the rigid motion that fits them best.
double fitted_error(const std::vector<Pose>& reference, const std::vector<Pose>& estimate);

/// Metres from the first pose to each, along the trajectory.
std::vector<double> distances_along(const std::vector<Pose>& poses);

}  // namespace voxreg::cli
