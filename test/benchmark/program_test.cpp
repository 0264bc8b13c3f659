#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <voxreg/build_info.hpp>

#include "cli/trajectory_error.hpp"
#include "program_fixture.hpp"

namespace voxreg::bench {
namespace {

using Words = std::vector<std::string>;

/// Few runs on the CPU, so that the rows are the same on any machine.
std::string quick(const std::string& arguments) {
  return "--backend cpu --threads 2 --repetitions 2 --no-peers " + arguments;
}

Words column(const Outcome& outcome, const std::string& key) {
  Words values;
  for (const JsonRow& row : outcome.rows()) values.push_back(row[key]);
  return values;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_F(BenchmarkProgram, RunsEveryWorkloadAndPrintsOnlyJson) {
  write_pair();
  write_drive(30, 43);
  write_map();
  write_poor_guesses();
  write_survey();
  const Outcome outcome = run(quick("--data . --json"));
  ASSERT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  EXPECT_EQ(outcome.out.front(), '[');
  EXPECT_EQ(outcome.out.find("]\n"), outcome.out.size() - 2);
  EXPECT_EQ(column(outcome, "workload"), (Words{"pair",
                                                "pair-ndt",
                                                "dense",
                                                "odometry",
                                                "map-build",
                                                "localize",
                                                "pair-direct7",
                                                "pair-direct27",
                                                "scan-to-map",
                                                "scan-to-map-imu",
                                                "scan-to-map-10hz",
                                                "retry",
                                                "search",
                                                "batch",
                                                "pairs",
                                                "pairs-prepared",
                                                "refine",
                                                "global-upright",
                                                "global",
                                                "global-map",
                                                "cluster",
                                                "voxel-grid",
                                                "radius-outliers",
                                                "statistical-outliers",
                                                "normals"}));
  const std::vector<JsonRow> rows = outcome.rows();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const JsonRow& row = rows[i];
    const bool aligns = i + 5 < rows.size();
    const bool global = contains(row["workload"], "global");
    SCOPED_TRACE(row.text);
    EXPECT_EQ(row["system"], "voxreg");
    EXPECT_EQ(row["backend"], "cpu");
    EXPECT_EQ(row["reduction"], aligns && !global ? "thrust" : "none");
    EXPECT_EQ(row["valid"], "true");
    EXPECT_EQ(row["simulated"], "false");
    EXPECT_EQ(row["repetitions"], "2");
    EXPECT_EQ(row["threads"], "2");
    EXPECT_GT(row.number("median_ms"), 0.0);
    EXPECT_GE(row.number("p99_ms"), row.number("median_ms"));
    EXPECT_EQ(row["cpu_ms"].empty(), row["workload"] != "scan-to-map-10hz");
    EXPECT_GT(row.number("peak_bytes"), 0.0);
    EXPECT_EQ(row["checked"], aligns ? "" : "false");
    if (!aligns) continue;
    EXPECT_EQ(row.number("iterations") >= 1.0, row["workload"] != "refine");
    EXPECT_GT(row.number("solve"), 0.0);
    EXPECT_EQ(row["misses"], "0");
    if (global) continue;
    EXPECT_EQ(row.number("map") == 0.0, row["workload"] == "localize" ||
                                            row["workload"] == "batch" ||
                                            row["workload"] == "pairs-prepared");
  }
}

TEST_F(BenchmarkProgram, GivesARowToEachBackendAndReduction) {
  write_pair();
  const Outcome outcome = run(
      "--data . --json --workload pair --repetitions 1 --no-peers --backend all --reduction all");
  ASSERT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  if (gpu_info().usable) {
    EXPECT_EQ(column(outcome, "backend"), (Words{"cuda", "cuda", "cpu", "cpu"}));
    EXPECT_EQ(column(outcome, "reduction"), (Words{"thrust", "fused", "thrust", "fused"}));
  } else {
    EXPECT_EQ(column(outcome, "backend"), (Words{"cpu", "cpu"}));
    EXPECT_EQ(column(outcome, "reduction"), (Words{"thrust", "fused"}));
  }
}

TEST_F(BenchmarkProgram, DeviceResidentOdometryNeedsAGpu) {
  write_drive(30, 43);
  const Outcome outcome = run("--data . --json --backend cuda --workload odometry-device");
  if (!gpu_info().usable) {
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_EQ(outcome.out, "");
    return;
  }
  ASSERT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  EXPECT_EQ(column(outcome, "reduction"), (Words{"thrust", "fused"}));
  for (const JsonRow& row : outcome.rows()) EXPECT_GE(row.number("repetitions"), 1000.0);
}

TEST_F(BenchmarkProgram, MarksAWrongPose) {
  write_pair();
  io::write_poses(path("hdl32_pair/T_target_source.txt"), {Pose::Identity()});
  const Outcome json = run(quick("--data . --workload pair --json"));
  EXPECT_EQ(json.exit_code, 1);
  EXPECT_EQ(column(json, "valid"), Words{"false"});
  const Outcome table = run(quick("--data . --workload pair"));
  EXPECT_EQ(table.exit_code, 1);
  EXPECT_TRUE(contains(table.out, "INVALID: wrong pose")) << table.out;
}

TEST_F(BenchmarkProgram, SkipsAWorkloadWhoseFilesAreMissing) {
  write_pair();
  const Outcome outcome = run(quick("--data . --workload pair --workload localize --json"));
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_EQ(column(outcome, "workload"), Words{"pair"});
  EXPECT_TRUE(contains(outcome.err, "skipping localize: ./kitti_01/map.bin")) << outcome.err;
}

TEST_F(BenchmarkProgram, SkipsTheSearchWithoutItsScans) {
  write_pair();
  write_poor_guesses();
  const Outcome outcome = run(quick("--data . --workload pair --workload search --json"));
  EXPECT_EQ(column(outcome, "workload"), Words{"pair"});
  EXPECT_TRUE(contains(outcome.err, "skipping search: the scans of")) << outcome.err;
}

TEST_F(BenchmarkProgram, SaysWhenItSimulates) {
  const Outcome outcome = run(quick("--workload pair-ndt"));
  EXPECT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "SIMULATED")) << outcome.out;
}

TEST_F(BenchmarkProgram, ShowsPeersWhenBuiltWithPcl) {
  write_pair();
  const Outcome outcome = run("--data . --json --backend cpu --workload pair --repetitions 1");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(column(outcome, "system"),
            (VOXREG_BENCHMARK_PCL ? Words{"voxreg", "pcl-gicp", "pcl-ndt"} : Words{"voxreg"}));
}

TEST_F(BenchmarkProgram, ChecksEachFilterAgainstPclAndGivesTheRatio) {
  if (!VOXREG_BENCHMARK_PCL) GTEST_SKIP() << "built without PCL";
  write_drive(30, 30);
  const Outcome outcome = run(
      "--data . --json --backend all --reduction all --repetitions 1 --workload cluster --workload "
      "voxel-grid --workload radius-outliers --workload statistical-outliers --workload normals");
  ASSERT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  const std::vector<JsonRow> rows = outcome.rows();
  const std::size_t per_workload = gpu_info().usable ? 3 : 2;
  ASSERT_EQ(rows.size(), 5 * per_workload);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    SCOPED_TRACE(rows[i].text);
    const JsonRow& pcl = rows[i - i % per_workload];
    EXPECT_EQ(pcl["system"], "pcl");
    if (i % per_workload == 0) continue;
    EXPECT_EQ(rows[i]["workload"], pcl["workload"]);
    EXPECT_EQ(rows[i]["checked"], "true");
    EXPECT_DOUBLE_EQ(rows[i].number("speedup"),
                     pcl.number("median_ms") / rows[i].number("median_ms"));
  }
  const Outcome table = run("--data . --backend cpu --repetitions 1 --workload cluster");
  EXPECT_TRUE(contains(table.out, "x PCL; the same ")) << table.out;
}

TEST_F(BenchmarkProgram, MarksAnAnswerUnlikePcls) {
  if (!VOXREG_BENCHMARK_PCL) GTEST_SKIP() << "built without PCL";
  write_drive(30, 30);
  // A far point overflows PCL's index of cells, and it then hands back its input.
  Scan scan = io::read_cloud(path("kitti_01/velodyne/000030.bin"));
  scan.floats.insert(scan.floats.end(), {2000, 2000, 2000, 0});
  io::write_cloud(path("kitti_01/velodyne/000030.bin"), scan);
  const std::string arguments = "--data . --backend cpu --repetitions 1 --workload voxel-grid";
  const Outcome json = run(arguments + " --json");
  EXPECT_EQ(json.exit_code, 1);
  EXPECT_EQ(column(json, "valid"), (Words{"true", "false"}));
  EXPECT_EQ(column(json, "speedup"), (Words{"", ""}));
  EXPECT_TRUE(contains(run(arguments).out, "INVALID: unlike PCL"));
}

TEST_F(BenchmarkProgram, ScalesTheTargetTenfold) {
  write_map();
  write_survey();
  const Outcome outcome = run(quick("--data . --json --scaling --scaling-points 2500"));
  ASSERT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  ASSERT_EQ(column(outcome, "workload"),
            (Words{"scaling-1x", "scaling-10x", "scaling-sparse", "global-map-1x", "global-map-10x",
                   "refine-10x", "shape-ordinary", "shape-equal", "shape-line", "shape-outlier",
                   "shape-clump", "cluster-ordinary", "cluster-equal", "cluster-line",
                   "cluster-outlier", "cluster-clump"}));
  const std::vector<JsonRow> rows = outcome.rows();
  EXPECT_EQ(rows[1].number("points") - rows[0].number("points"), 22500.0);
  EXPECT_EQ(rows[2].number("points"), 2500.0);
  EXPECT_DOUBLE_EQ(rows[2].number("peak_bytes_per_point"), rows[2].number("peak_bytes") / 2500.0);
}

TEST_F(BenchmarkProgram, OdometryFollowsPartOfASequenceWithCameraFramePoses) {
  write_drive(3, 7);
  std::ofstream(path("calib.txt")) << "Tr: 0 -1 0 0.1 0 0 -1 0.2 1 0 0 0.3\n";
  const Pose T_camera_lidar = io::read_calibration(path("calib.txt"));
  std::vector<Pose> truth = io::read_poses(path("kitti_01/poses_lidar.txt"));
  for (Pose& pose : truth) pose = T_camera_lidar * pose * T_camera_lidar.inverse();
  io::write_poses(path("poses.txt"), truth);

  const Outcome outcome = run(
      "kitti_01/velodyne --backend cpu --poses poses.txt --calib calib.txt --output out --json");
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  ASSERT_EQ(outcome.rows().size(), 1U);
  EXPECT_LT(outcome.rows()[0].number("step_error_m"), 0.03);
  const std::vector<Pose> poses = io::read_poses(path("out"));
  ASSERT_EQ(poses.size(), 5U);
  EXPECT_EQ(cli::pose_error(Pose::Identity(), poses.front()).metres, 0.0);
  EXPECT_LT(cli::pose_error(T_world_sensor(3).inverse() * T_world_sensor(7), poses.back()).metres,
            0.1);
}

TEST_F(BenchmarkProgram, OdometryBridgesAFrameThatDoesNotConverge) {
  write_drive(0, 5);
  write_scan("kitti_01/velodyne/000002.bin", 2, Pose(Eigen::Translation3d(0.0, 0.0, 500.0)));
  const Outcome outcome = run("kitti_01/velodyne --backend cpu --output out");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.err, "000002.bin: no_overlap")) << outcome.err;
  const std::vector<Pose> poses = io::read_poses(path("out"));
  ASSERT_EQ(poses.size(), 6U);
  EXPECT_LT(cli::pose_error(poses[1] * poses[1], poses[2]).metres, 1e-9);
  EXPECT_LT(cli::pose_error(T_world_sensor(0).inverse() * T_world_sensor(5), poses.back()).metres,
            0.15);
}

TEST_F(BenchmarkProgram, NamesTheCauseOfBadInput) {
  write_drive(0, 1);
  write_scan("one/0.bin", 0);
  io::write_poses(path("short.txt"), {Pose::Identity()});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--workload nothing", "nothing"},
      {"--data nowhere", "nowhere"},
      {"--data one", "every workload was skipped"},
      {"--data . --workload dense", "no row for frame 31"},
      {"--repetitions 0", "--repetitions"},
      {"--output out", "VELODYNE_DIR"},
      {"one", "two scans"},
      {"kitti_01/velodyne --data .", "excludes"},
      {"kitti_01/velodyne --poses short.txt", "poses for"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = run("--backend cpu " + arguments);
    EXPECT_EQ(outcome.exit_code, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, cause)) << arguments << ": " << outcome.err;
  }
}

}  // namespace
}  // namespace voxreg::bench
