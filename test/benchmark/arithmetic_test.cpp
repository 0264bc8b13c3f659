#include <chrono>
#include <cmath>
#include <ctime>
#include <set>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

#include "cli/trajectory_error.hpp"
#include "large_clouds.hpp"
#include "measure.hpp"
#include "timing.hpp"

namespace voxreg::bench {
namespace {

Pose pose(double x, double yaw_degrees = 0.0) {
  const double yaw = yaw_degrees * static_cast<double>(EIGEN_PI) / 180.0;
  Pose T = Pose::Identity();
  T.linear() = Eigen::AngleAxisd(yaw, Eigen::Vector3d::UnitZ()).matrix();
  T(0, 3) = x;
  return T;
}

std::vector<Pose> repeated(const Pose& start, const Pose& step, int steps) {
  std::vector<Pose> poses{start};
  for (int i = 0; i < steps; ++i) poses.push_back(poses.back() * step);
  return poses;
}

std::size_t occupied_cells(const Scan& cloud) {
  std::set<std::tuple<float, float, float>> cells;
  for (std::size_t i = 0; i < cloud.floats.size(); i += 4) {
    cells.emplace(std::floor(cloud.floats[i]), std::floor(cloud.floats[i + 1]),
                  std::floor(cloud.floats[i + 2]));
  }
  return cells.size();
}

TEST(BenchmarkTiming, MedianAndPercentile) {
  EXPECT_EQ(median<double>({5.0, 1.0, 2.0}), 2.0);
  EXPECT_EQ(median<double>({4.0, 1.0, 9.0, 2.0}), 4.0);
  EXPECT_EQ(percentile_99({5.0, 1.0, 2.0}), 5.0);
  std::vector<double> values;
  for (int i = 1000; i > 0; --i) values.push_back(i);
  EXPECT_EQ(percentile_99(values), 991.0);
}

TEST(TrajectoryError, PoseErrorIsInMetresAndDegrees) {
  const cli::PoseError error = cli::pose_error(pose(1.0, 10.0), pose(1.5, -160.0));
  EXPECT_NEAR(error.metres, 0.5, 1e-12);
  EXPECT_NEAR(error.degrees, 170.0, 1e-9);
}

TEST(TrajectoryError, StepsTooLongByOnePercentDriftByOnePercentInAnyWorldFrame) {
  const cli::TrajectoryError error = cli::trajectory_error(
      repeated(pose(0.0), pose(2.0), 40), repeated(pose(7.0, 30.0), pose(2.02), 40));
  EXPECT_NEAR(error.step.metres, 0.02, 1e-9);
  EXPECT_NEAR(error.step.degrees, 0.0, 1e-9);
  EXPECT_NEAR(error.drift_percent.value_or(0.0), 1.0, 1e-9);
}

TEST(TrajectoryError, AShortDriveHasNoDrift) {
  const cli::TrajectoryError error = cli::trajectory_error(repeated(pose(0.0), pose(1.0), 19),
                                                           repeated(pose(0.0), pose(1.0, 0.5), 19));
  EXPECT_NEAR(error.step.degrees, 0.5, 1e-9);
  EXPECT_FALSE(error.drift_percent.has_value());
}

TEST(TrajectoryError, RejectsUnequalLengths) {
  EXPECT_THROW(cli::trajectory_error(repeated(pose(0.0), pose(1.0), 3), {pose(0.0), pose(1.0)}),
               std::invalid_argument);
}

/// Three steps a lap, of which the middle one ends as given.
Job lap_of_three(const Pose& middle_pose, Status middle_status) {
  Job job;
  job.expected = {pose(1.0), pose(2.0), pose(3.0)};
  job.bound = {0.05, 1.0};
  job.run = [=, expected = job.expected](std::size_t step) {
    Result result;
    result.T_target_source = step == 1 ? middle_pose : expected[step];
    result.status = step == 1 ? middle_status : Status::Converged;
    return result;
  };
  return job;
}

TEST(BenchmarkMeasure, OneBadStepMakesTheRowInvalid) {
  const auto valid = [](const Pose& middle, Status status) {
    return measure(lap_of_three(middle, status), nullptr, {6}).valid;
  };
  EXPECT_TRUE(valid(pose(2.04, 0.9), Status::Converged));
  EXPECT_FALSE(valid(pose(2.06), Status::Converged));
  EXPECT_FALSE(valid(pose(2.0, 1.1), Status::Converged));
  EXPECT_FALSE(valid(pose(2.0), Status::IterationLimit));
}

TEST(BenchmarkMeasure, ChoosesWholeLapsAndAtLeastTheLeast) {
  const Job job = lap_of_three(pose(2.0), Status::Converged);
  EXPECT_EQ(measure(job, nullptr, {0, 2000}).repetitions, 2001);
}

TEST(BenchmarkMeasure, APacedJobWaitsItsPeriodAndCountsEveryThreadsCpuTime) {
  Job job;
  job.period = std::chrono::milliseconds(3);
  std::vector<std::chrono::steady_clock::time_point> starts;
  job.run = [&](std::size_t) {
    starts.push_back(std::chrono::steady_clock::now());
    std::thread([] {
      const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 1000;
      while (std::clock() < end) {
      }
    }).join();
    return std::nullopt;
  };
  const Measurement measured = measure(job, nullptr, {});
  ASSERT_EQ(measured.repetitions, 200);
  EXPECT_GE(starts.back() - starts[starts.size() - 200], 199 * job.period);
  EXPECT_GE(measured.cpu_ms.value_or(0.0), 1.0);
  EXPECT_FALSE(measure(lap_of_three(pose(2.0), Status::Converged), nullptr, {3}).cpu_ms);
}

TEST(LargeClouds, SparseCloudHasAVoxelPerPoint) {
  const Scan cloud = one_point_per_voxel(1001, 1.0);
  EXPECT_EQ(cloud.size(), 1001U);
  EXPECT_EQ(occupied_cells(cloud), 1001U);
}

TEST(LargeClouds, TilesDoNotOverlap) {
  const Scan cloud = tiled(one_point_per_voxel(100, 1.0), 1050);
  EXPECT_EQ(cloud.size(), 1050U);
  EXPECT_EQ(occupied_cells(cloud), 1050U);
}

TEST(LargeClouds, CroppingKeepsTheLeastXInOrder) {
  Scan cloud;
  cloud.floats = {2, 1, 1, 0, 9, 2, 2, 0, NAN, 3, 3, 0, -4, 4, 4, 0};
  EXPECT_EQ(cropped(cloud, 2).floats, (std::vector<float>{2, 1, 1, 0, -4, 4, 4, 0}));
  EXPECT_EQ(cropped(cloud, 10).size(), 3U);
}

}  // namespace
}  // namespace voxreg::bench
