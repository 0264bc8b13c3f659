#pragma once

#include "sim/simulator.hpp"

namespace voxreg::sim {

/// The pose of the body that carries the sensor, with x forward and z up, at any moment.
Eigen::Isometry3d T_world_body(const Settings& settings, double frame);

}  // namespace voxreg::sim
