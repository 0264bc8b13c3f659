#include "io/pose_file.hpp"

#include "scratch.hpp"

namespace voxreg::test {
namespace {

const std::string kRow = "0 -1 0 1.5 1 0 0 -2 0 0 1 3";

Eigen::Matrix4d expected() {
  return (Eigen::Matrix4d() << 0, -1, 0, 1.5, 1, 0, 0, -2, 0, 0, 1, 3, 0, 0, 0, 1).finished();
}

TEST(PoseFile, LayoutsGiveTheCleanResult) {
  Scratch scratch;
  for (const char* text : {
           "0 -1 0 1.5 1 0 0 -2 0 0 1 3",
           "\xEF\xBB\xBF 0\t-1 0 1.5\r\n1 0 0 -2\r\n\r\n0 0 1 +3\r\n0 0 0 1\r\n",
           "0,-1,0,1.5\n1,0,0,-2\n0,0,1,3\n",
           "0;-1;0;1,5\n1;0;0;-2\n0;0;1;3\n",
           "0,0 -1,0 0,0 1,5\n1,0 0,0 0,0 -2,0\n0,0 0,0 1,0 3,0\n",
           "[[0, -1, 0, 1.5],\n [1, 0, 0, -2],\n [0, 0, 1, 3],\n [0, 0, 0, 1]]\n",
           "T = [0,-1,0,1.5; 1,0,0,-2; 0,0,1,3];\n",
           "Guess for run 7\nDate: 2024-05-01\n# 1 2 3\n0 -1 0 1.5 # x\n1 0 0 -2\n0 0 1 3\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_EQ(io::read_pose(scratch.write("guess.txt", text)).matrix(), expected());
  }
}

TEST(PoseFile, RefusesWhatIsNoPose) {
  Scratch scratch;
  const std::pair<const char*, const char*> cases[] = {
      {"", "there are 0"},
      {"1 0 0 0 0 1 0 0 0 0 1", "there are 11"},
      {"1 0 0 0\n0 one 0 0\n0 0 1 0", "line 2: 'one'"},
      {"1 0 0 nan 0 1 0 0 0 0 1 0", "NaN"},
      {"2 0 0 0 0 2 0 0 0 0 2 0", "not rigid"},
      {"1 0 0 0 0 1 0 0 0 0 -1 0", "not rigid"},
      {"1 0 0 0 0 1 0 0 0 0 1 0 5 6 7 1", "row-major"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_TRUE(refuses(io::read_pose, scratch.write("guess.txt", text), cause)) << text;
  }
}

TEST(PoseFile, TrajectoriesRoundTripExactly) {
  const Scratch scratch;
  Pose pose = Pose::Identity();
  pose.linear() = Eigen::AngleAxisd(0.3, Eigen::Vector3d(1, 2, 3).normalized()).matrix();
  pose.translation() << 5400000.123456789, 1e-9, -1.0 / 3;
  io::write_poses(scratch.path("poses.txt"), {Pose::Identity(), pose});
  EXPECT_EQ(content(scratch.path("poses.txt")).substr(0, 24), "1 0 0 0 0 1 0 0 0 0 1 0\n");
  const std::vector<Pose> read = io::read_poses(scratch.path("poses.txt"));
  ASSERT_EQ(read.size(), 2U);
  EXPECT_EQ(read[1].matrix(), pose.matrix());
}

TEST(PoseFile, NamesTheBadRowOfATrajectory) {
  Scratch scratch;
  EXPECT_TRUE(refuses(io::read_poses, scratch.write("a", "title\n" + kRow + "\n0 -1"), "line 3"));
  EXPECT_TRUE(refuses(io::read_poses, scratch.write("a", "\n"), "no poses"));
}

TEST(Calibration, ReadsOnlyTheTrLine) {
  Scratch scratch;
  const std::string others = "P0: 7 0 6 0 0 7 1 0 0 0 1 0\r\nTr_imu_to_velo: 1 2\r\n";
  for (const char* name : {"Tr: ", "tr ", "Tr_velo_to_cam:"}) {
    const fs::path path = scratch.write("calib.txt", (others + name).append(kRow));
    EXPECT_EQ(io::read_calibration(path).matrix(), expected()) << name;
  }
  EXPECT_TRUE(refuses(io::read_calibration, scratch.write("a", others), "no 'Tr:' line"));
  EXPECT_TRUE(refuses(io::read_calibration, scratch.write("a", "Tr: 1 2"), "there are 2"));
  EXPECT_TRUE(
      refuses(io::read_calibration, scratch.write("a", "Tr: " + kRow + "\nTr: " + kRow), "second"));
}

TEST(Calibration, TakesKittiPosesToTheLidarFrame) {
  if (real_data().empty()) GTEST_SKIP() << "VOXREG_DATA is not set";
  const fs::path folder = real_data() / "kitti_01";
  const Pose T_camera_lidar = io::read_calibration(folder / "calib.txt");
  const std::vector<Pose> camera = io::read_poses(folder / "poses.txt");
  const std::vector<Pose> lidar = io::read_poses(folder / "poses_lidar.txt");
  ASSERT_EQ(camera.size(), 77U);
  const Eigen::Matrix4d difference = camera.back().matrix() * T_camera_lidar.matrix() -
                                     T_camera_lidar.matrix() * lidar.back().matrix();
  EXPECT_LT(difference.norm(), 1e-3);
}

}  // namespace
}  // namespace voxreg::test
