#include "sim/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <vector>

#include <gtest/gtest.h>

#include "sim/solid.hpp"
#include "sim/world.hpp"

namespace voxreg::sim {
namespace {

Settings small(Scene scene) {
  Settings settings;
  settings.scene = scene;
  settings.beams = 16;
  settings.columns = 90;
  settings.range_noise = 0.0;
  return settings;
}

std::vector<Vec3> world_points(const Simulator& simulator, int frame) {
  const Eigen::Isometry3d T = simulator.T_world_sensor(frame);
  std::vector<Vec3> points;
  for (const Eigen::Vector4f& point : simulator.scan(frame)) {
    const Eigen::Vector3d moved = T * point.head<3>().cast<double>();
    points.push_back({moved.x(), moved.y(), moved.z()});
  }
  return points;
}

/// 1 on the solid's surface, less inside it and more outside.
double gauge(const Solid& solid, const Vec3& point) {
  const double dx = point.x - solid.center.x;
  const double dy = point.y - solid.center.y;
  const double x = (std::cos(solid.yaw) * dx + std::sin(solid.yaw) * dy) / solid.half_size.x;
  const double y = (std::cos(solid.yaw) * dy - std::sin(solid.yaw) * dx) / solid.half_size.y;
  const double z = (point.z - solid.center.z) / solid.half_size.z;
  if (solid.shape == Shape::Box) return std::max({std::abs(x), std::abs(y), std::abs(z)});
  if (solid.shape == Shape::Cylinder) return std::max(std::hypot(x, y), std::abs(z));
  return std::hypot(x, y, z);
}

TEST(Simulator, ScansDependOnTheSeedAndFrameAlone) {
  Settings settings = small(Scene::Street);
  settings.range_noise = 0.01;
  const Simulator simulator(settings);
  const auto first = simulator.scan(5);
  EXPECT_TRUE(first != simulator.scan(6));
  EXPECT_TRUE(first == simulator.scan(5));
  EXPECT_TRUE(first == Simulator(settings).scan(5));
  settings.seed = 2;
  EXPECT_TRUE(first != Simulator(settings).scan(5));
}

TEST(Simulator, ReturnsLieOnTheNearestSurfaceAnywhereOnTheDrive) {
  for (const Scene scene : {Scene::Street, Scene::OpenField}) {
    for (const int frame : {-20, 0, 45, 5000}) {
      const Simulator simulator(small(scene));
      const Eigen::Isometry3d T = simulator.T_world_sensor(frame);
      const Vec3 origin{T(0, 3), T(1, 3), T(2, 3)};
      Settings farther = small(scene);
      farther.max_range *= 1.5;
      const std::vector<Solid> solids = solids_near(farther, origin, frame);
      const std::vector<Vec3> points = world_points(simulator, frame);
      ASSERT_GT(points.size(), 700U);
      for (std::size_t i = 0; i < points.size(); i += 3) {
        const Vec3& p = points[i];
        const double range = std::hypot(p.x - origin.x, p.y - origin.y, p.z - origin.z);
        const Vec3 ray{(p.x - origin.x) / range, (p.y - origin.y) / range,
                       (p.z - origin.z) / range};
        bool on_surface = std::abs(p.z - ground_height(scene, p.x, p.y)) < 1e-3;
        for (const Solid& solid : solids) {
          on_surface = on_surface || std::abs(gauge(solid, p) - 1.0) < 1e-3;
          ASSERT_GT(SolidCaster(solid, origin).range(ray), range - 1e-2) << "frame " << frame;
        }
        ASSERT_TRUE(on_surface) << "frame " << frame << ", point " << i;
      }
    }
  }
}

TEST(Simulator, DrivesOneStepPerFrameAtTheSensorsHeight) {
  Settings settings;
  settings.step = 7.0;
  const Simulator simulator(settings);
  for (int frame = 0; frame < 200; ++frame) {
    const Eigen::Isometry3d T = simulator.T_world_sensor(frame);
    const Eigen::Isometry3d motion = T.inverse() * simulator.T_world_sensor(frame + 1);
    ASSERT_NEAR(motion.translation().norm(), 7.0, 1e-3);
    ASSERT_GT(motion.translation().x(), 6.99);
    ASSERT_DOUBLE_EQ(T.translation().z(), 1.73);
  }
}

TEST(Simulator, CorridorLooksTheSameFromEveryFrame) {
  const Simulator simulator(small(Scene::Corridor));
  EXPECT_GT(simulator.scan(0).size(), 1400U);
  EXPECT_TRUE(simulator.scan(0) == simulator.scan(123));
  EXPECT_DOUBLE_EQ(simulator.T_world_sensor(123).translation().x(), 123.0);
}

TEST(Simulator, RangeNoiseHasTheGivenDeviation) {
  Settings settings = small(Scene::Corridor);
  const auto exact = Simulator(settings).scan(0);
  settings.range_noise = 0.05;
  const auto noisy = Simulator(settings).scan(0);
  ASSERT_EQ(noisy.size(), exact.size());
  double sum = 0.0;
  double squares = 0.0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const double error = noisy[i].head<3>().norm() - exact[i].head<3>().norm();
    sum += error;
    squares += error * error;
  }
  const auto count = static_cast<double>(exact.size());
  EXPECT_NEAR(sum / count, 0.0, 0.005);
  EXPECT_NEAR(std::sqrt(squares / count), 0.05, 0.004);
}

TEST(Simulator, NoReturnIsBeyondTheMaximumRange) {
  Settings settings = small(Scene::Street);
  settings.max_range = 12.0;
  const auto scan = Simulator(settings).scan(0);
  ASSERT_FALSE(scan.empty());
  for (const Eigen::Vector4f& point : scan) ASSERT_LE(point.head<3>().norm(), 12.0001F);
}

TEST(Simulator, OnlyTrafficChangesWhatAStandingSensorSees) {
  Settings settings = small(Scene::Street);
  settings.step = 0.0;
  EXPECT_TRUE(Simulator(settings).scan(0) == Simulator(settings).scan(3));
  settings.moving_cars = true;
  EXPECT_TRUE(Simulator(settings).scan(0) != Simulator(settings).scan(3));
}

TEST(Simulator, RejectsSettingsThatDescribeNoSensor) {
  Settings settings;
  settings.columns = 0;
  EXPECT_THROW(Simulator{settings}, std::invalid_argument);
  settings = {};
  settings.max_range = kNoHit;
  EXPECT_THROW(Simulator{settings}, std::invalid_argument);
}

}  // namespace
}  // namespace voxreg::sim
