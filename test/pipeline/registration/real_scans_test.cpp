// Accuracy on real scans, which are found through VOXREG_DATA.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

std::filesystem::path data_file(const std::string& name) {
  const char* folder = std::getenv("VOXREG_DATA");
  return std::filesystem::path(folder != nullptr ? folder : "/no-data") / name;
}

Points read_scan(const std::string& name) {
  std::ifstream file(data_file(name), std::ios::binary);
  Points points;
  for (float v[4]; file.read(reinterpret_cast<char*>(v), sizeof v);)
    points.emplace_back(v[0], v[1], v[2]);
  return points;
}

Pose read_next_pose(std::istream& file) {
  Pose pose = Pose::Identity();
  for (int i = 0; i < 12; ++i) file >> pose.matrix()(i / 4, i % 4);
  return pose;
}

std::string kitti_frame(int frame) {
  return "kitti_01/velodyne/" + std::to_string(1'000'000 + frame).substr(1) + ".bin";
}

TEST_P(OnSolver, RealPairIsWithinItsPublishersBounds) {
  const Points target = read_scan("hdl32_pair/target_10cm.bin");
  const Points source = read_scan("hdl32_pair/source_10cm.bin");
  if (target.empty()) GTEST_SKIP() << "VOXREG_DATA has no hdl32_pair";
  std::ifstream file(data_file("hdl32_pair/T_target_source.txt"));
  const Pose truth = read_next_pose(file);
  Context cpu = make_context(Backend::Cpu);
  for (const Method method : kAllMethods) {
    for (const Neighbors neighbors : {Neighbors::Auto, Neighbors::Direct1, Neighbors::Direct7,
                                      Neighbors::Direct27, Neighbors::Radius}) {
      if (!uses_voxel_map(method) && neighbors != Neighbors::Auto) continue;
      SCOPED_TRACE(std::string(to_string(method)) + " " + to_string(neighbors));
      Options chosen = options(method);
      chosen.solver.neighbors = neighbors;
      const Result result = context().align(view(target), view(source), Pose::Identity(), chosen);
      const bool at_defaults = neighbors == Neighbors::Auto && method != Method::Icp;
      EXPECT_TRUE(is_near(result, truth, at_defaults ? 0.05 : 0.1, 1));
      if (GetParam().backend == Backend::Cpu) continue;
      EXPECT_TRUE(is_near(cpu.align(view(target), view(source), Pose::Identity(), chosen),
                          result.T_target_source, 1e-3, 0.01));
    }
  }
}

/// The reference pose of `source` in the frame of `target`.
Pose kitti_motion(int target, int source) {
  std::ifstream file(data_file("kitti_01/poses_lidar.txt"));
  std::vector<Pose> poses;
  while (static_cast<int>(poses.size()) <= std::max(target, source))
    poses.push_back(read_next_pose(file));
  return poses[target].inverse() * poses[source];
}

TEST_P(OnSolver, RealScansFromTheIdentityAreRightOrRefused) {
  if (!exists(data_file(kitti_frame(76)))) GTEST_SKIP() << "VOXREG_DATA has not all of kitti_01";
  const auto align = [&](int target, int source, Method method, double downsample) {
    Options chosen = options(method);
    chosen.cloud.downsample = downsample;
    return context().align(view(read_scan(kitti_frame(target))),
                           view(read_scan(kitti_frame(source))), Pose::Identity(), chosen);
  };
  // The rings on the ground fit best where the sensor has not moved.
  EXPECT_TRUE(is_near(align(70, 71, Method::Ndt, 0), kitti_motion(70, 71), 0.15, 0.3));
  // An open road looks much alike 36 and 84 m on.
  const Result near = align(45, 70, Method::Vgicp, 0.25);
  EXPECT_TRUE(!near.converged() || is_near(near, kitti_motion(45, 70), 0.5, 1));
  const Result far = align(0, 76, Method::Icp, 0.5);
  EXPECT_TRUE(!far.converged() || is_near(far, kitti_motion(0, 76), 1, 1));
}

TEST_P(OnSolver, RealScansWithFewPointsInEachVoxelConverge) {
  if (!exists(data_file(kitti_frame(43)))) GTEST_SKIP() << "VOXREG_DATA has no kitti_01";
  Options chosen = options(Method::Ndt);
  chosen.cloud.downsample = 0.25;
  chosen.map.resolution = 0.5;
  for (const int frame : {30, 36, 42}) {
    const Pose truth = kitti_motion(frame, frame + 1);
    EXPECT_TRUE(is_near(context().align(view(read_scan(kitti_frame(frame))),
                                        view(read_scan(kitti_frame(frame + 1))), truth, chosen),
                        truth, 0.1, 0.3));
  }
}

TEST_P(OnBackend, RealOpenRoadHasNoFreeDirectionToHold) {
  const Points map = read_scan("kitti_01/map.bin");
  if (map.empty()) GTEST_SKIP() << "VOXREG_DATA has no kitti_01";
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  chosen.solver.hold_degenerate = true;
  const Result result = context().align(view(map), view(read_scan("kitti_01/map_scan.bin")),
                                        Pose::Identity(), chosen);
  EXPECT_TRUE(result.degenerate_directions.empty());
  EXPECT_TRUE(is_near(result, translation(0.3, 0.2, 0), 0.16, 0.3));
}

TEST_P(OnSolver, RealDriveHasASmallStepError) {
  constexpr int kFrames = 77;
  if (!exists(data_file(kitti_frame(kFrames - 1))))
    GTEST_SKIP() << "VOXREG_DATA has not all of kitti_01";
  std::ifstream file(data_file("kitti_01/poses_lidar.txt"));
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  PreparedCloud target = context().prepare(view(read_scan(kitti_frame(0))), chosen.cloud);
  Pose T_world_target = read_next_pose(file);
  Pose motion = Pose::Identity();
  std::vector<double> metres;
  std::vector<double> degrees;
  for (int frame = 1; frame < kFrames; ++frame) {
    const PreparedCloud source =
        context().prepare(view(read_scan(kitti_frame(frame))), chosen.cloud);
    const Result result = context().align(target, source, motion, chosen);
    ASSERT_TRUE(result.converged()) << frame;
    motion = result.T_target_source;
    const Pose T_world_source = read_next_pose(file);
    const Pose error = T_world_source.inverse() * T_world_target * motion;
    metres.push_back(error.translation().norm());
    degrees.push_back(Eigen::AngleAxisd(Eigen::Matrix3d(error.linear())).angle() * 180 / M_PI);
    target = source;
    T_world_target = T_world_source;
  }
  const auto median = [](std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  };
  EXPECT_LE(median(metres), 0.022);
  EXPECT_LE(median(degrees), 0.056);
}

TEST_P(OnBackend, RealPoorGuessesAreFoundAndNeverWronglyBelieved) {
  if (!exists(data_file(kitti_frame(76)))) GTEST_SKIP() << "VOXREG_DATA has not all of kitti_01";
  Options chosen = options();
  chosen.cloud.downsample = 0.5;
  chosen.search = {10.0, 50 * M_PI / 180};
  std::map<std::string, PreparedCloud> clouds;
  const auto cloud = [&](const std::string& name) {
    const std::string file = "kitti_01/velodyne/" + std::filesystem::path(name).filename().string();
    if (clouds.count(file) == 0)
      clouds[file] = context().prepare(view(read_scan(file)), chosen.cloud);
    return clouds[file];
  };
  std::ifstream table(data_file("kitti_01/poor_guesses.txt"));
  int rows = 0;
  int right = 0;
  for (std::string line; std::getline(table, line);) {
    std::istringstream row(line);
    std::string target;
    std::string source;
    if (!(row >> target >> source) || target[0] == '#') continue;
    const Pose guess = read_next_pose(row);
    const Pose truth = read_next_pose(row);
    const Result result =
        context().search(context().build_map(cloud(target)), cloud(source), guess, chosen);
    EXPECT_TRUE(!result.converged() || is_near(result, truth, 0.3, 1)) << "row " << rows;
    right += is_near(result, truth, 0.3, 1) ? 1 : 0;
    ++rows;
  }
  EXPECT_EQ(rows, 140);
  EXPECT_GE(right, 139);
}

}  // namespace
}  // namespace voxreg::test
