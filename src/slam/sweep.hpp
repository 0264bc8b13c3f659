#pragma once

#include <optional>
#include <vector>

#include <voxreg/context.hpp>

namespace voxreg::slam {

/// One scan, and when its points were measured. All times are in seconds.
///
/// The caller's pose is at the stamp, but tracking works with the pose at the middle. An error in
/// the deskewing moves the early and the late points opposite ways, and so leaves that pose alone.
struct Sweep {
  PointView points;
  double stamp = 0;
  double to_middle = 0;      ///< From the stamp to the middle of the points' times.
  double half_duration = 0;  ///< 0 for a scan that is not deskewed.

  [[nodiscard]] double middle() const { return stamp + to_middle; }
  [[nodiscard]] bool is_timed() const { return points.times != nullptr; }
};

/// Throws `InvalidArgument` if the scan's times cannot be seconds from its stamp.
Sweep sweep_of(Context& context, const PointView& scan, double stamp, const CloudOptions& filter,
               double period);

/// The median distance from their centroid of the points that pass `filter`, unless they are too
/// few.
std::optional<double> radius_of(Context& context, const PointView& scan,
                                const CloudOptions& filter);

/// A copy of a timed sweep in host memory, so that it can be deskewed again later.
class SavedSweep {
 public:
  SavedSweep(Context& context, const Sweep& sweep, const CloudOptions& filter);

  [[nodiscard]] Sweep sweep() const;

 private:
  Sweep timing_;
  std::vector<Eigen::Vector3d> points_;
  std::vector<float> times_;
};

/// How the sensor moves during a sweep: its twist at the stamp, and that twist's rate of change.
struct SweepMotion {
  Vector6 velocity = Vector6::Zero();
  Vector6 acceleration = Vector6::Zero();

  /// The sensor's pose `seconds` after the stamp, in its frame at the stamp.
  [[nodiscard]] Pose after(double seconds) const;
};

}  // namespace voxreg::slam
