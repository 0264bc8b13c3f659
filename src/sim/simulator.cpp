#include "sim/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>

#include "sim/random.hpp"
#include "sim/solid.hpp"
#include "sim/world.hpp"

namespace voxreg::sim {
namespace {

constexpr double kSensorHeight = 1.73;
constexpr double kLowestBeam = -25.0 * kPi / 180.0;
constexpr double kHighestBeam = 15.0 * kPi / 180.0;
constexpr float kTerrainReflectivity = 0.25F;

struct Ray {
  Vec3 in_sensor;
  Vec3 in_world;
  double range = kNoHit;
  float reflectivity = kTerrainReflectivity;
};

/// One revolution, column by column, with nothing hit yet.
std::vector<Ray> make_rays(const Settings& settings, const Eigen::Matrix3d& R_world_sensor) {
  std::vector<Vec3> beams;
  beams.reserve(settings.beams);
  for (int beam = 0; beam < settings.beams; ++beam) {
    const double elevation =
        kLowestBeam + (kHighestBeam - kLowestBeam) * beam / std::max(settings.beams - 1, 1);
    beams.push_back({std::cos(elevation), 0.0, std::sin(elevation)});
  }
  const double* R = R_world_sensor.data();
  std::vector<Ray> rays;
  rays.reserve(beams.size() * settings.columns);
  for (int column = 0; column < settings.columns; ++column) {
    const double cos_azimuth = std::cos(2.0 * kPi * column / settings.columns);
    const double sin_azimuth = std::sin(2.0 * kPi * column / settings.columns);
    for (const Vec3& beam : beams) {
      const Vec3 d{beam.x * cos_azimuth, beam.x * sin_azimuth, beam.z};
      rays.push_back({d,
                      {R[0] * d.x + R[3] * d.y + R[6] * d.z, R[1] * d.x + R[4] * d.y + R[7] * d.z,
                       R[2] * d.x + R[5] * d.y + R[8] * d.z}});
    }
  }
  return rays;
}

/// Columns from `first` to `last`, both included. They may lie outside one revolution.
struct Columns {
  int first = 0;
  int last = 0;
};

/// Returns the scan columns that the solid's bounding box covers. Only their rays are cast at it.
Columns columns_facing(const Solid& solid, const Eigen::Isometry3d& T_sensor_world, int columns) {
  const Eigen::Matrix3d axes =
      T_sensor_world.linear() * Eigen::AngleAxisd(solid.yaw, Eigen::Vector3d::UnitZ()).matrix();
  const Eigen::Vector3d center =
      T_sensor_world * Eigen::Vector3d(solid.center.x, solid.center.y, solid.center.z);
  const auto corner = [&](int axis, const Vec3& sign) {
    return center[axis] + axes(axis, 0) * sign.x * solid.half_size.x +
           axes(axis, 1) * sign.y * solid.half_size.y + axes(axis, 2) * sign.z * solid.half_size.z;
  };
  const double middle = std::atan2(center.y(), center.x());
  double low = 0.0;
  double high = 0.0;
  for (unsigned bits = 0; bits < 8; ++bits) {
    const Vec3 sign{bits & 1U ? 1.0 : -1.0, bits & 2U ? 1.0 : -1.0, bits & 4U ? 1.0 : -1.0};
    const double offset =
        std::remainder(std::atan2(corner(1, sign), corner(0, sign)) - middle, 2.0 * kPi);
    low = std::min(low, offset);
    high = std::max(high, offset);
  }
  if (high - low >= kPi) return {0, columns - 1};  // It surrounds the sensor's axis.
  const double per_radian = columns / (2.0 * kPi);
  return {static_cast<int>(std::ceil((middle + low) * per_radian)),
          static_cast<int>(std::floor((middle + high) * per_radian))};
}

}  // namespace

Simulator::Simulator(const Settings& settings) : settings_(settings) {
  if (settings.beams < 1 || settings.columns < 1) {
    throw std::invalid_argument("beams and columns must be at least 1");
  }
  if (!std::isfinite(settings.max_range) || settings.max_range <= 0.0) {
    throw std::invalid_argument("max_range must be finite and above 0");
  }
  if (!std::isfinite(settings.range_noise) || settings.range_noise < 0.0) {
    throw std::invalid_argument("range_noise must be finite and at least 0");
  }
  if (!std::isfinite(settings.step)) throw std::invalid_argument("step must be finite");
}

Eigen::Isometry3d Simulator::T_world_sensor(double frame) const {
  const double distance = frame * settings_.step;
  const RoadPoint road = road_at(settings_.scene, distance);
  Eigen::Isometry3d T = Eigen::Isometry3d::Identity();
  T.translation() << road.x, road.y, ground_height(settings_.scene, road.x, road.y) + kSensorHeight;
  // In the corridor the sensor stays level, so that its own x is the free direction too.
  if (settings_.scene == Scene::Corridor) return T;

  Random random(settings_.seed, Random::Stream::Drive);
  const double pitch = 0.012 * std::sin(distance * random.uniform(0.2, 0.3));
  const double roll = 0.010 * std::sin(distance * random.uniform(0.12, 0.2));
  T.linear() = (Eigen::AngleAxisd(road.heading, Eigen::Vector3d::UnitZ()) *
                Eigen::AngleAxisd(pitch, Eigen::Vector3d::UnitY()) *
                Eigen::AngleAxisd(roll, Eigen::Vector3d::UnitX()))
                   .matrix();
  return T;
}

std::vector<Eigen::Vector4f> Simulator::scan(int frame) const {
  return scan_from(T_world_sensor(frame), frame);
}

std::vector<Eigen::Vector4f> Simulator::scan_from(const Eigen::Isometry3d& T_world_sensor,
                                                  int frame) const {
  const Vec3 origin{T_world_sensor(0, 3), T_world_sensor(1, 3), T_world_sensor(2, 3)};
  std::vector<Ray> rays = make_rays(settings_, T_world_sensor.linear());
  for (Ray& ray : rays) {
    ray.range = terrain_range(settings_.scene, origin, ray.in_world, settings_.max_range);
  }

  const Eigen::Isometry3d T_sensor_world = T_world_sensor.inverse();
  for (const Solid& solid : solids_near(settings_, origin, frame)) {
    const SolidCaster caster(solid, origin);
    const Columns columns = columns_facing(solid, T_sensor_world, settings_.columns);
    for (int column = columns.first; column <= columns.last; ++column) {
      const std::size_t wrapped = (column + settings_.columns) % settings_.columns;
      for (int beam = 0; beam < settings_.beams; ++beam) {
        Ray& ray = rays[wrapped * settings_.beams + beam];
        const double range = caster.range(ray.in_world);
        if (range < ray.range) {
          ray.range = range;
          ray.reflectivity = solid.reflectivity;
        }
      }
    }
  }

  Random noise(settings_.seed, Random::Stream::Noise, frame);
  std::vector<Eigen::Vector4f> points;
  points.reserve(rays.size());
  for (const Ray& ray : rays) {
    const double range = ray.range + settings_.range_noise * noise.bell();
    if (range <= 0.0 || range > settings_.max_range) continue;
    points.emplace_back(static_cast<float>(range * ray.in_sensor.x),
                        static_cast<float>(range * ray.in_sensor.y),
                        static_cast<float>(range * ray.in_sensor.z), ray.reflectivity);
  }
  return points;
}

Sweep Simulator::sweep(int frame) const {
  constexpr int kSectors = 32;
  Sweep sweep;
  for (int sector = 0; sector < kSectors; ++sector) {
    const double moment = (sector + 0.5) / kSectors - 0.5;
    for (const Eigen::Vector4f& point : scan_from(T_world_sensor(frame + moment), frame)) {
      // Half a column keeps the rays off the sectors' borders.
      const double turns = std::atan2(point.y(), point.x()) / (2.0 * kPi) + 0.5 / settings_.columns;
      if (static_cast<int>((turns - std::floor(turns)) * kSectors) != sector) continue;
      sweep.points.push_back(point);
      sweep.moments.push_back(moment);
    }
  }
  return sweep;
}

}  // namespace voxreg::sim
