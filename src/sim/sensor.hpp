#pragma once

// The sensors' rays. They are in the frame of the body that carries the sensor: x forward, z up.

#include <vector>

#include "sim/simulator.hpp"
#include "sim/solid.hpp"

namespace voxreg::sim {

struct Beam {
  Vec3 direction;      ///< A unit vector.
  int column = 0;      ///< Its azimuth, in steps of a turn over `Settings::columns`, rounded.
  double phase = 0.0;  ///< When it is fired, from 0 to 1 through the frame.
};

/// One frame's beams, in the order of firing.
std::vector<Beam> beams_of(const Settings& settings, int frame);

/// The standard deviation of a range.
double noise_at(const Settings& settings, double range);

Eigen::Matrix3d R_body_sensor(Sensor sensor);

}  // namespace voxreg::sim
