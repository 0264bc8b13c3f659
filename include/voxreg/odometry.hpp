#pragma once

#include <memory>

#include <voxreg/context.hpp>

namespace voxreg {

struct OdometryOptions {
  /// Suits a spinning LiDAR on a vehicle. The method must be a voxel method. `cloud.velocity` and
  /// `search.translation` are set for each scan.
  Options registration = default_registration();
  double map_radius = 100.0;  ///< Voxels farther from the sensor are dropped. Metres.
  double max_speed = 40.0;    ///< Bounds the search for the first motion. Metres per second.
  double period = 0.1;        ///< Seconds between scans that come without a time.

  VOXREG_API static Options default_registration();
};

/// Scan-to-map LiDAR odometry with a constant-velocity prediction. The map's frame is the first
/// scan's. One thread uses it at a time.
class VOXREG_API Odometry {
 public:
  explicit Odometry(const OdometryOptions& options = {},
                    const ContextOptions& context_options = {});
  ~Odometry();
  Odometry(Odometry&& other) noexcept;
  Odometry& operator=(Odometry&& other) noexcept;
  Odometry(const Odometry&) = delete;
  Odometry& operator=(const Odometry&) = delete;

  /// Registers the next scan, given in the sensor's frame, and adds it to the map. The result's
  /// pose is `T_map_sensor` at `time`, in seconds, which must increase. A scan with
  /// `PointView::times` is deskewed. If the scan does not converge, the status says why and the
  /// pose is the prediction.
  Result add(const PointView& scan, double time);
  /// For a scan one `OdometryOptions::period` after the last.
  Result add(const PointView& scan);

  [[nodiscard]] VoxelMap map() const;
  /// For `voxels`, `save_map` and `statistics`.
  Context& context();

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace voxreg
