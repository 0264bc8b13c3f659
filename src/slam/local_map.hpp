#pragma once

#include <optional>
#include <vector>

#include <voxreg/odometry.hpp>

namespace voxreg::slam {

/// A scan's radius, in voxels of the size that suits it.
inline constexpr double kVoxelsInRadius = 20;

/// The map that scans are registered to, and the options that suit its voxels.
class LocalMap {
 public:
  /// An empty map that follows the sensor. Both arguments must outlive it.
  LocalMap(Context& context, const OdometryOptions& options);
  /// A prior map, which never changes.
  LocalMap(Context& context, const OdometryOptions& options, const VoxelMap& prior);

  [[nodiscard]] const VoxelMap& voxels() const { return voxels_; }
  /// What the caller gets: the same, unless this map has carried on an unlimited one.
  [[nodiscard]] const VoxelMap& whole() const { return whole_ ? *whole_ : voxels_; }
  [[nodiscard]] const Options& options() const { return sized_; }
  [[nodiscard]] bool is_prior() const { return is_prior_; }
  /// A map with the same sizes and no voxels, which follows the sensor.
  [[nodiscard]] LocalMap emptied() const;

  /// With `auto_sizes`, suits the covariances to the scan's density.
  void fit_neighbors(const PointView& scan);
  /// With `auto_sizes`, now and then checks that the voxels suit the scan's radius.
  void fit_sizes(const PointView& scan);
  /// Adds a scan, and drops the voxels that the sensor has left behind.
  void add(const PreparedCloud& cloud, const Pose& T_map_sensor);
  /// If `earlier` is unlimited, `whole` keeps it, and gains this scan and the later ones.
  void carry_on(const LocalMap& earlier, const PreparedCloud& cloud, const Pose& T_map_sensor);

 private:
  [[nodiscard]] Options sized_for(double resolution) const;

  Context* context_;
  const OdometryOptions* options_;
  Options sized_;
  VoxelMap voxels_;
  std::optional<VoxelMap> whole_;
  bool is_prior_ = false;
  Eigen::Vector3d last_crop_ = Eigen::Vector3d::Zero();
  int scans_unchecked_ = 0;
  std::vector<double> radii_;  ///< The scan's radius at each of the last few checks.
};

}  // namespace voxreg::slam
