#pragma once

#include <cstdint>
#include <vector>

#include <Eigen/Geometry>

namespace voxreg::sim {

enum class Scene {
  Street,     ///< Buildings, poles and parked cars: every direction is constrained.
  Corridor,   ///< Two walls, floor and ceiling along x: that direction is free.
  OpenField,  ///< Gently rolling ground and a few trees.
};

struct Settings {
  Scene scene = Scene::Street;
  std::uint64_t seed = 1;
  int beams = 32;  ///< Spread evenly from 25 degrees down to 15 degrees up.
  int columns = 512;
  double range_noise = 0.01;  ///< Standard deviation in metres.
  double max_range = 80.0;    ///< Metres.
  double step = 1.0;          ///< Metres driven per frame.
  bool moving_cars = false;   ///< `Street` only: traffic in both directions.
};

/// A scan with motion distortion. Each point is in the sensor's frame at the time it was measured.
struct Sweep {
  std::vector<Eigen::Vector4f> points;
  std::vector<double> moments;  ///< Each point's time offset in frames, from -0.5 to 0.5.
};

/// A spinning LiDAR driven through a seeded world of any length.
class Simulator {
 public:
  /// Throws `std::invalid_argument` if `settings` describe no sensor.
  explicit Simulator(const Settings& settings = {});

  /// The exact pose of the sensor at `frame`, or between two.
  [[nodiscard]] Eigen::Isometry3d T_world_sensor(double frame) const;

  /// The returns at `frame` in the sensor's frame: x, y, z, intensity.
  [[nodiscard]] std::vector<Eigen::Vector4f> scan(int frame) const;

  /// The same from any pose above the ground. `frame` decides the noise and where the traffic is.
  [[nodiscard]] std::vector<Eigen::Vector4f> scan_from(const Eigen::Isometry3d& T_world_sensor,
                                                       int frame) const;

  /// As `scan`, but one revolution takes a frame, during which the sensor moves in 32 steps.
  [[nodiscard]] Sweep sweep(int frame) const;

 private:
  Settings settings_;
};

}  // namespace voxreg::sim
