#pragma once

#include <vector>

#include "sim/simulator.hpp"
#include "sim/solid.hpp"

namespace voxreg::sim {

/// A point of the road's centre line, and the direction of travel there.
struct RoadPoint {
  double x = 0.0;
  double y = 0.0;
  double heading = 0.0;
};

/// The road `distance` metres from the origin, where it points along x.
RoadPoint road_at(const Settings& settings, double distance);

double ground_height(Scene scene, double x, double y);

/// Metres along a ray to the scene's endless surfaces (ground, and indoors the walls and
/// ceiling), or `kNoHit`. Hits beyond `max_range` may be missed.
double terrain_range(Scene scene, const Vec3& origin, const Vec3& direction, double max_range);

/// Every solid that a sensor at `origin` may see at `frame`, and some more.
std::vector<Solid> solids_near(const Settings& settings, const Vec3& origin, int frame);

}  // namespace voxreg::sim
