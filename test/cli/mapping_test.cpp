// `voxreg refine`, and the clouds that `voxreg map` writes.

#include <cmath>
#include <set>

#include <voxreg/context.hpp>

#include "cli/drive_fixture.hpp"
#include "cli/trajectory_error.hpp"
#include "io/read_file.hpp"

namespace voxreg::test {
namespace {

class Mapping : public Drive {
 protected:
  /// The true poses, each `error` metres farther to the side than the last.
  void write_rough_poses(int count, double error) const {
    std::vector<Pose> poses(count, Pose::Identity());
    for (int i = 0; i < count; ++i) poses[i] = Eigen::Translation3d(0, error * i, 0) * truth(i);
    io::write_poses(path("in.txt"), poses);
  }

  /// Sweeps as text, whose times count from `start` seconds.
  void write_sweeps(int count, double start) {
    for (int frame = 0; frame < count; ++frame) {
      const sim::Sweep sweep = sim::Simulator(settings_).sweep(frame);
      std::ostringstream text;
      text << "x,y,z,t\n";
      for (std::size_t i = 0; i < sweep.points.size(); ++i) {
        const Eigen::Vector4f& p = sweep.points[i];
        text << p.x() << ',' << p.y() << ',' << p.z() << ','
             << start + (sweep.moments[i] + 0.5) * sim::kPeriod << '\n';
      }
      scratch_.write("scans/" + std::to_string(frame) + ".csv", text.str());
    }
  }

  [[nodiscard]] Outcome on_scans(const char* command, const char* output, Words flags = {}) const {
    flags.insert(flags.begin(),
                 {command, "scans", "--poses", "in.txt", "--output", output, "--json"});
    return run(flags);
  }

  [[nodiscard]] std::vector<Eigen::Vector4d> points_in(const std::string& name) const {
    const io::CloudFile cloud = io::read_cloud(path(name));
    std::vector<double> values = cloud.doubles;
    values.insert(values.end(), cloud.floats.begin(), cloud.floats.end());
    std::vector<Eigen::Vector4d> points(cloud.size());
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = Eigen::Vector4d(&values[4 * i]);
    return points;
  }
};

TEST_F(Mapping, RefineWritesItsPosesEvenIfTheDrawingFails) {
  write_scans(3);
  write_rough_poses(3, 0.1);
  EXPECT_EQ(on_scans("refine", "out.txt", {"--svg", "/dev/full"}).code, 2);
  EXPECT_EQ(io::read_poses(path("out.txt")).size(), 3U);
}

TEST_F(Mapping, MessagesReachNeitherAFileNorTheTerminalsControls) {
  write_scans(3);
  scratch_.write("scans/3\x1B[2J\nall fine.bin", "");
  EXPECT_TRUE(contains(odometry({}).err, R"(3\u001b[2J\nall fine.bin)"));
  EXPECT_EQ(run({"odometry", "scans", "--output", "out.txt"}, "exec 0<&- 2>&-").code, 1);
  EXPECT_EQ(content(path("out.txt")).find("voxreg"), std::string::npos);
}

TEST_F(Mapping, RefineCorrectsPosesAndNamesWhatItCannotTie) {
  write_scans(6);
  write_rough_poses(6, 0.1);
  scratch_.write("scans/3.bin", "cut off");
  const Outcome outcome = on_scans("refine", "out.txt", {"--svg", "out.svg"});
  ASSERT_EQ(outcome.code, 1) << outcome.err;
  EXPECT_TRUE(contains(outcome.err, "3.bin: it is truncated"));
  EXPECT_EQ(outcome.field("frame", "untied"), "3");
  EXPECT_TRUE(contains(outcome.out, "\"loops\":[]"));
  EXPECT_GT(outcome.number("support", "ties"), 0.4);
  EXPECT_NEAR(outcome.number("largest_move_m"), 0.5, 0.03);
  const std::vector<Pose> poses = io::read_poses(path("out.txt"));
  ASSERT_EQ(poses.size(), 6U);
  for (const int i : {0, 1, 2, 4, 5}) EXPECT_LT(cli::pose_error(truth(i), poses[i]).metres, 0.02);
  EXPECT_LT(cli::pose_error(truth(3), poses[3]).metres, 0.11);
  const std::string drawing = io::read_file(path("out.svg"));
  EXPECT_TRUE(contains(drawing, ">before<") && contains(drawing, ">after<"));
}

TEST_F(Mapping, RefineWritesPosesInTheFormThatItRead) {
  write_scans(3);
  write_camera_poses(3);
  ASSERT_EQ(run({"refine", "scans", "--poses", "truth.txt", "--calib", "calib.txt", "--output",
                 "out.txt"})
                .code,
            0);
  EXPECT_LT(
      cli::pose_error(io::read_poses(path("truth.txt"))[2], io::read_poses(path("out.txt"))[2])
          .metres,
      0.02);

  std::string rows;
  for (int i = 0; i < 3; ++i) rows += io::tum_row(1.7e9 + i, truth(i));
  scratch_.write("in.txt", rows);
  ASSERT_EQ(on_scans("refine", "out.txt").code, 0);
  const io::PoseRows refined = io::read_pose_rows(path("out.txt"));
  EXPECT_EQ(refined.times.at(2), 1.7e9 + 2);
  EXPECT_LT(cli::pose_error(truth(2), refined.poses.at(2)).metres, 0.02);
}

TEST_F(Mapping, BadInputIsNamedAndNothingIsOverwritten) {
  write_scans(2);
  write_rough_poses(2, 0);
  ASSERT_EQ(on_scans("map", "a.voxmap").code, 0);
  expect_refusal({"refine", "scans", "--output", "out.txt"}, "--poses");
  expect_refusal({"refine", "scans", "--poses", "in.txt", "--output", "in.txt"}, "also an input");
  expect_refusal({"refine", "scans", "--poses", "in.txt", "--output", "o", "--max-drift", "2"},
                 "--max-drift");
  expect_refusal({"map", "scans", "--poses", "in.txt", "--output", "scans/1.bin"}, "also an input");
  expect_refusal({"map", "a.voxmap", "--output", "b.voxmap"}, "exported as a cloud");
  expect_refusal({"map", "a.voxmap", "--output", "a.bin"}, "no normals");
  expect_refusal({"map", "a.voxmap", "--output", "a.csv", "--resolution", "2"}, "--resolution");
  expect_refusal({"info", "scans/0.bin"}, "not a map");
  expect_refusal({"info", "b.voxmap"}, "b.voxmap");
  write_rough_poses(1, 0);
  expect_refusal({"refine", "scans", "--poses", "in.txt", "--output", "o"}, "1 poses for 2 scans");
}

TEST_F(Mapping, TheMergedCloudIsThinnedAndKeepsIntensityFarFromTheOrigin) {
  scratch_.write("scans/0.xyz", "1.1 0.1 0.1 10\n5.1 0.1 0.1 7\n");
  scratch_.write("scans/1.xyz", "0.2 0.2 0.1 20\n");
  io::write_poses(path("in.txt"), {Pose(Eigen::Translation3d(5e5, 5e6, 0)),
                                   Pose(Eigen::Translation3d(5e5 + 1, 5e6, 0))});
  const Outcome outcome = on_scans("map", "site.csv", {"--downsample", "0.25"});
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_EQ(outcome.number("points"), 2);
  std::vector<Eigen::Vector4d> points = points_in("site.csv");
  ASSERT_EQ(points.size(), 2U);
  if (points[0].x() > points[1].x()) std::swap(points[0], points[1]);
  EXPECT_LT((points[0] - Eigen::Vector4d(5e5 + 1.15, 5e6 + 0.15, 0.1, 15)).norm(), 1e-3);
  EXPECT_LT((points[1] - Eigen::Vector4d(5e5 + 5.1, 5e6 + 0.1, 0.1, 7)).norm(), 1e-3);
  EXPECT_EQ(on_scans("map", "site.csv", {"--downsample", "0"}).number("points"), 3);
}

TEST_F(Mapping, ABadScanCostsOnlyItself) {
  write_scans(4);
  write_rough_poses(4, 0);
  scratch_.write("scans/0.bin", "");
  for (const char* output : {"a.voxmap", "a.pcd"}) {
    const Outcome outcome = on_scans("map", output);
    EXPECT_EQ(outcome.code, 1);
    EXPECT_TRUE(contains(outcome.err, "0.bin: it is empty"));
  }
  const io::CloudFile merged = io::read_cloud(path("a.pcd"));
  ASSERT_NE(merged.field("scan"), nullptr);
  std::set<double> scans;
  for (std::size_t i = 0; i < merged.size(); ++i) scans.insert((*merged.field("scan"))[i]);
  EXPECT_EQ(scans, (std::set<double>{1, 2, 3}));
}

TEST_F(Mapping, RefineKeepsTheNamesOfRowsAndSkipsAScanWithNone) {
  write_scans(4);
  std::string rows;
  for (const int i : {3, 0, 2}) rows += std::to_string(i) + ".bin: " + io::kitti_row(truth(i));
  scratch_.write("in.txt", rows);
  const Outcome outcome = on_scans("refine", "out.txt");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_TRUE(contains(outcome.err, "1.bin: in.txt has no pose for it"));
  const io::PoseRows refined = io::read_pose_rows(path("out.txt"));
  EXPECT_EQ(refined.names, (std::vector<std::string>{"0.bin", "2.bin", "3.bin"}));
  EXPECT_LT(cli::pose_error(truth(3), refined.poses.at(2)).metres, 0.02);
}

TEST_F(Mapping, OdometrySavesAMapOfTheWholeDrive) {
  settings_.step = 2;
  write_scans(8);
  ASSERT_EQ(odometry({"--map", "all.voxmap", "--map-radius", "inf"}).code, 0);
  ASSERT_EQ(odometry({"--map", "near.voxmap", "--map-radius", "25"}).code, 0);
  const auto points = [&](const char* map) {
    return run({"info", map, "--json"}).number("points");
  };
  EXPECT_NEAR(points("near.voxmap"), points("all.voxmap"), 0.01 * points("all.voxmap"));
}

TEST_F(Mapping, TheMergedCloudIsDeskewedByThePoses) {
  settings_.step = 1.5;
  write_sweeps(3, 0.0);
  write_rough_poses(3, 0);
  // Deskewed points lie on the surfaces that a sensor at rest sees.
  Context context;
  std::vector<Eigen::Vector3d> at_rest;
  sim::Settings dense = settings_;
  dense.beams = 128;
  for (const Eigen::Vector4f& point : sim::Simulator(dense).scan(1))
    at_rest.push_back(truth(1) * point.head<3>().cast<double>());
  const PreparedCloud surfaces = context.prepare(view(at_rest));
  const auto support = [&](const Words& flags, int deskewed) {
    EXPECT_EQ(on_scans("map", "site.bin", flags).number("deskewed"), deskewed);
    const PreparedCloud merged = context.prepare(view(points_in("site.bin")));
    return context.assess(merged, surfaces, Pose::Identity()).support;
  };
  const double sharp = support({}, 3);
  EXPECT_GT(sharp, 0.8);
  EXPECT_LT(support({"--no-deskew"}, 0), sharp - 0.15);

  const sim::Simulator simulator(settings_);
  std::vector<Pose> at_start(3, Pose::Identity());
  for (int i = 0; i < 3; ++i)
    at_start[i] = simulator.T_world_sensor(0).inverse() * simulator.T_world_sensor(i - 0.5);
  io::write_poses(path("in.txt"), at_start);
  EXPECT_NEAR(support({"--stamp", "start"}, 3), sharp, 0.05);

  // Every twentieth sweep says nothing of the motion within one.
  fs::rename(path("scans/2.csv"), path("scans/40.csv"));
  fs::rename(path("scans/1.csv"), path("scans/20.csv"));
  EXPECT_EQ(on_scans("map", "site.bin").number("deskewed"), 0);
}

TEST_F(Mapping, ASavedMapIsDescribedAndExportedWithNormals) {
  std::string plane;
  for (int i = 0; i < 400; ++i)
    plane += std::to_string(0.05 + 0.1 * (i % 20)) + " 3.5 " +
             std::to_string(0.05 + 0.1 * (i - i % 20) / 20) + "\n";
  scratch_.write("wall.xyz", plane);
  ASSERT_EQ(
      run({"map", "wall.xyz", "--output", "a.voxmap", "--downsample", "0", "--resolution", "1"})
          .code,
      0);
  const Outcome info = run({"info", "a.voxmap", "--json"});
  EXPECT_EQ(info.field("method"), "vgicp");
  EXPECT_EQ(info.number("voxels"), 4);
  EXPECT_EQ(info.number("points"), 400);
  EXPECT_NEAR(info.numbers("max").at(2), 1.5, 1e-3);
  EXPECT_TRUE(contains(run({"info", "a.voxmap"}).out, "4 voxels of 1 m"));

  ASSERT_EQ(run({"map", "a.voxmap", "--output", "a.csv"}).code, 0);
  std::string text = io::read_file(path("a.csv"));
  EXPECT_EQ(text.substr(0, text.find('\n')), "x,y,z,intensity,nx,ny,nz");
  std::replace(text.begin(), text.end(), ',', ' ');
  std::istringstream row(text.substr(text.find('\n')));
  for (const double expected : {0.5, 3.5, 0.5, 100.0, 0.0, 1.0, 0.0}) {
    double value = NAN;
    row >> value;
    EXPECT_NEAR(value, expected, 1e-3);
  }
  for (const char* name : {"a.xyz", "a.pcd", "a.ply"}) {
    ASSERT_EQ(run({"map", "a.voxmap", "--output", name}).code, 0);
    ASSERT_EQ(points_in(name).size(), 4U);
    EXPECT_TRUE(points_in(name)[3].isApprox(points_in("a.csv")[3], 1e-6)) << name;
  }
}

}  // namespace
}  // namespace voxreg::test
