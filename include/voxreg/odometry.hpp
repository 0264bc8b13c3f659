#pragma once

#include <memory>

#include <voxreg/context.hpp>

namespace voxreg {

/// Options for `Odometry`. The defaults suit a spinning LiDAR on a vehicle.
struct OdometryOptions {
  /// How each scan is registered. The method must be a voxel method. The odometry overwrites
  /// `cloud.velocity` and `search.translation` for each scan.
  Options registration = default_registration();
  double map_radius = 100.0;  ///< Voxels farther than this from the sensor are dropped. Metres.
  double max_speed = 40.0;    ///< Metres per second. Bounds the search when there is no prediction.
  double period = 0.1;        ///< Seconds between scans that are added without a timestamp.

  VOXREG_API static Options default_registration();
};

/// Scan-to-map LiDAR odometry with a constant-velocity prediction. The map frame is the sensor
/// frame of the first scan. Only one thread may use an object at a time.
class VOXREG_API Odometry {
 public:
  explicit Odometry(const OdometryOptions& options = {},
                    const ContextOptions& context_options = {});
  ~Odometry();
  Odometry(Odometry&& other) noexcept;
  Odometry& operator=(Odometry&& other) noexcept;
  Odometry(const Odometry&) = delete;
  Odometry& operator=(const Odometry&) = delete;

  /// Registers the next scan, given in the sensor's frame, and adds it to the map. `time` is in
  /// seconds and must increase. The result's pose is `T_map_sensor` at that time. A scan with
  /// `PointView::times` is deskewed. If registration does not converge, the status says why and the
  /// pose is the prediction.
  Result add(const PointView& scan, double time);
  /// Adds a scan that was taken one `OdometryOptions::period` after the previous one.
  Result add(const PointView& scan);

  [[nodiscard]] VoxelMap map() const;
  /// The context that this object owns, for calls such as `voxels`, `save_map` and `statistics`.
  Context& context();

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace voxreg
