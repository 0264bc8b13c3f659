// Tests that are too large for every run. VOXREG_LONG_TESTS turns them on.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>

#include <unistd.h>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

bool long_tests_wanted() {
  return std::getenv("VOXREG_LONG_TESTS") != nullptr;
}

std::size_t resident_bytes() {
  std::size_t total = 0;
  std::size_t resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * static_cast<std::size_t>(getpagesize());
}

Points lattice(std::size_t count, std::size_t edge, float spacing) {
  Points points(count);
  for (std::size_t i = 0; i < count; ++i) {
    points[i] =
        Eigen::Matrix<std::size_t, 3, 1>(i % edge, i / edge % edge, i / edge / edge).cast<float>() *
        spacing;
  }
  return points;
}

TEST_P(OnBackend, LongEveryVoxelIsCountedUpToFourMillion) {
  if (!long_tests_wanted()) GTEST_SKIP() << "VOXREG_LONG_TESTS is not set";
  Options chosen = options(Method::NdtD2d);
  chosen.map.min_points = 1;
  chosen.solver.neighbors = Neighbors::Direct1;
  chosen.solver.voxelize_source = false;
  for (std::size_t power = 16; power <= 1U << 22U; power *= 2) {
    for (const std::size_t count : {power - 1, power, power + 1}) {
      const PreparedCloud cloud = context().prepare(view(lattice(count, 128, 1)));
      const VoxelMap map = context().build_map(cloud, chosen);
      ASSERT_EQ(map.size(), count);
      ASSERT_EQ(context().linearize(map, cloud, translation(0.25, 0.25, 0.25), chosen).inliers,
                count);
    }
  }
}

TEST_P(OnBackend, LongAHundredMillionPointsRegister) {
  if (!long_tests_wanted()) GTEST_SKIP() << "VOXREG_LONG_TESTS is not set";
  const Points& scan = street_pair().target;
  Points world;
  world.reserve(100'000'000 + scan.size());
  for (int copy = 0; world.size() < 100'000'000; ++copy) {
    const Eigen::Vector3f shift = Eigen::Vector3i(copy % 80, copy / 80, 0).cast<float>() * 200;
    for (const Eigen::Vector3f& point : scan) world.emplace_back(point + shift);
  }
  const Result result = context().align(view(world), view(street_pair().source));
  EXPECT_EQ(result.target_points.used, world.size());
  EXPECT_TRUE(is_near(result, street_pair().T_target_source, 0.05, 0.3));
}

TEST_P(OnBackend, LongTenThousandFramesWithRecoveriesKeepMemoryFlat) {
  if (!long_tests_wanted()) GTEST_SKIP() << "VOXREG_LONG_TESTS is not set";
  sim::Settings settings;
  settings.beams = 16;
  settings.moving_cars = true;
  const sim::Simulator simulator(settings);
  ContextOptions pooled;
  pooled.backend = GetParam().backend;
  OdometryOptions automatic;
  automatic.auto_sizes = true;
  Odometry odometry(automatic, pooled);
  Statistics early;
  std::size_t early_resident = 0;
  std::vector<double> milliseconds(10'000);
  for (int frame = 0; frame < 10'000; ++frame) {
    // Every 200 frames the sensor is blind for eight, and then faces another way.
    const bool blind = frame % 200 >= 192;
    const Pose turn = yawed(frame / 200 % 2 == 0 ? 0.0 : 2.0, 0, 0);
    auto scan = simulator.scan_from(simulator.T_world_sensor(frame) * turn, frame);
    if (blind) scan.clear();
    const auto start = std::chrono::steady_clock::now();
    const bool converged = odometry.add(view(scan)).converged();
    ASSERT_TRUE(converged != blind || frame % 200 < 8) << frame;
    milliseconds[static_cast<std::size_t>(frame)] =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    if (frame != 2000) continue;
    early = odometry.context().statistics();
    early_resident = resident_bytes();
  }
  // The street's content varies, so the pool may still take a slab for a record-sized map.
  EXPECT_LE(odometry.context().statistics().allocations, early.allocations + 1);
  EXPECT_LT(resident_bytes(), early_resident + (20U << 20U));
  std::sort(milliseconds.begin() + 2, milliseconds.end());
  std::printf(
      "Frame times in ms, not asserted: median %.3f, 99th percentile %.3f, 99.9th %.3f, worst "
      "%.3f\n",
      milliseconds[5000], milliseconds[9900], milliseconds[9990], milliseconds.back());
}

}  // namespace
}  // namespace voxreg::test
