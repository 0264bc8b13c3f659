// `voxreg slam`.

#include <csignal>

#include "cli/drive_fixture.hpp"
#include "cli/trajectory_error.hpp"
#include "io/read_file.hpp"

namespace voxreg::test {
namespace {

class SlamCommand : public Drive {
 protected:
  SlamCommand() { settings_.columns = 256; }

  void expect_every_output(const std::string& folder, std::size_t poses) const {
    EXPECT_EQ(io::read_poses(path(folder + "/poses.txt")).size(), poses);
    EXPECT_GT(io::read_cloud(path(folder + "/map.pcd")).size(), 3000U);
    EXPECT_LT(file_size(path(folder + "/moving.pcd")), 2000U);
    EXPECT_TRUE(contains(io::read_file(path(folder + "/report.html")), "</html>"));
    EXPECT_EQ(run({"align", folder + "/map.voxmap", "scans/0.bin"}).code, 0);
  }
};

TEST_F(SlamCommand, WritesEveryOutputAndExtendsAnEarlierOne) {
  write_scans(5);
  const Outcome first = run({"slam", "scans", "--output", "out/first", "--json"});
  ASSERT_EQ(first.code, 0) << first.err;
  expect_every_output("out/first", 5);
  const io::CloudFile map = io::read_cloud(path("out/first/map.pcd"));
  EXPECT_EQ(first.number("points"), map.size());
  EXPECT_GT(map.point(0).w(), 0);

  for (const char* name : {"scans/0.bin", "scans/1.bin"})
    fs::rename(path(name), path("unused.bin"));
  const Outcome second =
      run({"slam", "scans", "--output", "joint", "--extend", "out/first", "--format", "tum"});
  ASSERT_EQ(second.code, 0) << second.err;
  EXPECT_EQ(io::read_poses(path("joint/poses_1.txt")).size(), 5U);
  const io::PoseRows rows = io::read_pose_rows(path("joint/poses_2.txt"));
  EXPECT_NEAR(rows.times.at(2) - rows.times.at(0), 0.2, 1e-6);
  EXPECT_LT(cli::pose_error(truth(2), rows.poses.at(0)).metres, 0.03);
  EXPECT_GT(io::read_cloud(path("joint/map.pcd")).size(), map.size());
  ASSERT_EQ(run({"slam", "scans", "--output", "joint"}).code, 0);
  for (const char* gone : {"poses_1.txt", "poses_2.txt", "poses.partial.txt"})
    EXPECT_FALSE(exists(path("joint") / gone)) << gone;
}

TEST_F(SlamCommand, NeitherItNorRegisterReplacesAFileThatItDidNotWrite) {
  write_scans(2);
  fs::create_directory(path("drive"));
  scratch_.write("drive/poses.txt", "the ground truth");
  for (const char* command : {"slam", "register"}) {
    expect_refusal({command, "scans", "--output", "drive"}, "poses.txt: it would be replaced");
    EXPECT_EQ(io::read_file(path("drive/poses.txt")), "the ground truth");
    for (int again = 0; again < 2; ++again) {
      const Outcome outcome = run({command, "scans", "--output", command});
      EXPECT_EQ(outcome.code, 0) << outcome.err;
    }
  }
  expect_refusal({"slam", "scans", "--output", "register"}, "it would be replaced");
  expect_refusal({"register", "scans", "--output", "slam"}, "it would be replaced");
}

TEST_F(SlamCommand, NamesStayTextInTheReport) {
  write_scans(3);
  scratch_.write("scans/3 <img src=x>&\xFF.bin", "cut");
  EXPECT_EQ(run({"slam", "scans", "--output", "out"}).code, 1);
  expect_every_output("out", 4);
  const std::string report = io::read_file(path("out/report.html"));
  EXPECT_TRUE(contains(report, "3 &#60;img src=x&#62;&#38;\uFFFD.bin"));
  EXPECT_EQ(report.find("<img"), std::string::npos);
}

TEST_F(SlamCommand, AnInterruptedRunLeavesEveryOutput) {
  write_scans(40);
  const Outcome outcome = run({"slam", "scans", "--output", "out", "--threads", "1", "--json"},
                              "(while kill -0 $$ && ! [ -s out/poses.partial.txt ]; do sleep 0.01; "
                              "done; kill $$) 2>/dev/null & :");
  EXPECT_EQ(outcome.code, 128 + SIGTERM);
  ASSERT_EQ(outcome.field("interrupted"), "true");
  expect_every_output("out", static_cast<std::size_t>(outcome.number("poses")));
  EXPECT_TRUE(contains(io::read_file(path("out/report.html")), "interrupted after"));
}

TEST_F(SlamCommand, BadInputIsRefusedAndLeavesNoFolder) {
  write_scans(2);
  expect_refusal({"slam", "absent", "--output", "out"}, "absent");
  expect_refusal({"slam", "scans", "--output", "out", "--extend", "scans"}, "not a store");
  expect_refusal({"slam", "scans", "--output", "scans"}, "the input too");
  expect_refusal({"slam", "scans", "--output", "scans/0.bin"}, "cannot be made a folder");
  EXPECT_FALSE(exists(path("out")));
}

}  // namespace
}  // namespace voxreg::test
