// `voxreg-accuracy`, on sets whose outcomes are known.

#include "benchmark/program_fixture.hpp"

namespace voxreg::bench {
namespace {

cli::Json last_row(const Outcome& outcome) {
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  return cli::Json::parse(outcome.out.substr(outcome.out.rfind('{')));
}

TEST_F(BenchmarkProgram, AccuracyTellsRightPosesFromFalsePositivesAndSplitsThem) {
  write_pair();
  const Pose truth = io::read_pose(path("hdl32_pair/T_target_source.txt"));
  const std::string scans = "target_10cm.bin source_10cm.bin 0.9 ";
  std::ofstream(path("hdl32_pair/pairs.txt"))
      << "# resolution 1\n"
      << scans << io::kitti_row(truth) << scans
      << io::kitti_row(truth * Eigen::Translation3d(0.7, 0, 0)) << scans << "\n";
  const cli::Json both = last_row(run("stuck --data . --json", "voxreg-accuracy"));
  EXPECT_EQ(both["trials"], 3);
  EXPECT_EQ(both["right"], 1);
  EXPECT_EQ(both["false_positives"], 2);
  const cli::Json fit = last_row(run("near --data . --split fit --json", "voxreg-accuracy"));
  EXPECT_EQ(fit["trials"], 4);
  EXPECT_EQ(fit["right"], 4);

  std::ofstream(path("hdl32_pair/pairs.txt")) << scans;
  EXPECT_NE(run("near --data .", "voxreg-accuracy").err.find("pairs.txt: line 1"),
            std::string::npos);
  EXPECT_EQ(run("near --sets typo", "voxreg-accuracy").exit_code, 2);
}

TEST_F(BenchmarkProgram, AccuracyFollowsASequenceAndNeedsNoData) {
  write_drive(0, 49);
  const cli::Json drive = last_row(run("odometry --data . --json", "voxreg-accuracy"));
  EXPECT_EQ(drive["wrong_steps"], 0);
  EXPECT_GT(drive["off_m"], 0.0);
  EXPECT_LT(drive["off_m"], 0.2);
  EXPECT_EQ(last_row(run("near --sets walk --split report --json", "voxreg-accuracy"))["right"],
            16);
}

}  // namespace
}  // namespace voxreg::bench
