#pragma once

// The sensors and motions that one set of odometry's defaults must follow.

#include "sim/simulator.hpp"

namespace voxreg::sim {

struct Run {
  const char* name;
  const char* summary;
  Settings settings;

  [[nodiscard]] Settings with_seed(std::uint64_t seed) const {
    Settings seeded = settings;
    seeded.seed = seed;
    return seeded;
  }
};

inline constexpr Run kRuns[] = {
    {"car", "64 beams at 15 m/s in traffic", {Scene::Street, 1, 64, 1024, 0.02, 80, 1.5, true}},
    {"16-beams", "16 beams at 8 m/s in traffic", {Scene::Street, 1, 16, 1024, 0.02, 80, 0.8, true}},
    {"walk",
     "32 beams carried along a street",
     {Scene::Street, 1, 32, 512, 0.02, 80, 0.14, true, Sensor::Spinning, Motion::Walk}},
    {"swing",
     "32 beams swung at 180 degrees a second indoors",
     {Scene::Hall, 1, 32, 512, 0.015, 40, 0.1, false, Sensor::Spinning, Motion::Swing}},
    {"solid-state",
     "A 70 degree LiDAR carried along a street",
     {Scene::Street, 1, 32, 750, 0.02, 80, 0.14, true, Sensor::SolidState, Motion::Walk}},
    {"depth-camera",
     "A depth camera carried indoors",
     {Scene::Hall, 1, 120, 160, 0.002, 6, 0.07, false, Sensor::DepthCamera, Motion::Walk}},
};

}  // namespace voxreg::sim
