#include "io/motion_file.hpp"

#include "scratch.hpp"

namespace voxreg::test {
namespace {

TEST(GyroFile, GivesTheSameSamplesAsPeopleSaveThem) {
  Scratch scratch;
  for (const char* text : {
           "time,wx,wy,wz\n10,0.5,0,-1\n10.01,0.5,0,-1\n",
           "10 0.5 0 -1\n10 0.5 0 -1\n\n# paused\n10.01 0.5 0 -1\n",
           "\xEF\xBB\xBFTime;Gyro X;Gyro Y;Gyro Z\r\n10;0,5;0;-1\r\n10,01;0,5;0;-1\r\n",
           "t,ax,ay,az,gx,gy,gz\n10,0,0,9.8,0.5,0,-1\n10.01,0,0,9.8,0.5,0,-1\n",
           "time,ax,ay,az,roll_rate,pitch_rate,yaw_rate\ns,g,g,g,deg/s,deg/s,deg/s\n"
           "10,0,0,1,28.648,0,-57.296\n10.01,0,0,1,28.648,0,-57.296\n",
           "header.stamp.sec,header.stamp.nanosec,angular_velocity.x,angular_velocity.y,"
           "angular_velocity.z\n10,0,0.5,0,-1\n10,10000000,0.5,0,-1\n",
           "#timestamp [ns],w_RS_S_x [rad s^-1],w_RS_S_y [rad s^-1],w_RS_S_z [rad s^-1],a,b,c\n"
           "10000000000,0.5,0,-1,0,0,9.8\n10010000000,0.5,0,-1,0,0,9.8\n",
           "time [ms],wx [deg/s],wy [deg/s],wz [deg/s]\n10000,28.648,0,-57.296\n"
           "10010,28.648,0,-57.296\n",
       }) {
    const std::vector<io::GyroSample> samples = io::read_gyro(scratch.write("imu.csv", text));
    ASSERT_EQ(samples.size(), 2U) << text;
    EXPECT_NEAR(samples[1].time, 10.01, 1e-9) << text;
    EXPECT_LT((samples[1].rate - Eigen::Vector3d(0.5, 0, -1)).norm(), 1e-4) << text;
  }
}

TEST(GyroFile, NamesWhatIsWrong) {
  Scratch scratch;
  for (const auto& [text, cause] : {
           std::pair("time,wx,wy,wz\n", "no rows"),
           {"1,0,0,0\n", "only one"},
           {"2,0,0,0\n1,0,0,0\n", "backwards"},
           {"1,0,0,0\n1.01,0,0\n", "too short"},
           {"1,0,0,0\n1.01,0,nan,0\n", "finite"},
           {"1,0,0,0,0\n1.01,0,0,0,0\n", "header"},
           {"time,a1,a2,a3,r1,r2,r3\n1,0,0,1,0,0,0\n1.01,0,0,1,0,0,0\n", "header"},
           {"1,0,0,180\n1.01,0,0,180\n", "degrees"},
           {"1,0,0,9.8,0,0,0\n1.01,0,0,9.8,0,0,0\n", "accelerometer"},
       })
    EXPECT_TRUE(refuses(io::read_gyro, scratch.write("imu.csv", text), cause));
}

TEST(TumFile, HoldsTimesAndPoses) {
  Scratch scratch;
  const std::vector<io::TimedPose> poses = io::read_tum(scratch.write(
      "a.txt", "# timestamp tx ty tz qx qy qz qw\r\n1.5 1 2 3 0 0 0.7071 0.7071\r\n"));
  ASSERT_EQ(poses.size(), 1U);
  EXPECT_EQ(poses[0].time, 1.5);
  EXPECT_LT((poses[0].pose * Eigen::Vector3d::UnitX() - Eigen::Vector3d(1, 3, 3)).norm(), 1e-9);
  EXPECT_TRUE(refuses(io::read_tum, scratch.write("b", "1 0 0 0 0 1 0 0 0 0 1 0\n"), "12 values"));
  EXPECT_TRUE(refuses(io::read_tum, scratch.write("c", "1 0 0 0 0 0 0 0\n"), "unit quaternion"));
}

}  // namespace
}  // namespace voxreg::test
