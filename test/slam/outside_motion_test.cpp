// Gyro rates and wheel poses, for the prediction and for deskewing.

#include "slam/run_fixture.hpp"

namespace voxreg::test {
namespace {

/// The RMS error in degrees over a swung run. `feed(odometry, frame)` is called 200 times a second.
template <typename Feed>
double degrees_off(const sim::Simulator& simulator, Odometry odometry, const Feed& feed) {
  constexpr int kFrames = 12;
  double squares = 0;
  int sample = -12;
  for (int frame = 0; frame < kFrames; ++frame) {
    for (; sample <= 20 * frame + 10; ++sample) feed(odometry, sample / 20.0);
    const Result result = odometry.add(TimedScan(simulator.sweep(frame)).view());
    const Pose error = truth_at(simulator, frame).inverse() * result.T_target_source;
    squares += std::pow(Eigen::AngleAxisd(Eigen::Matrix3d(error.linear())).angle() * 57.3, 2);
  }
  return std::sqrt(squares / kFrames);
}

TEST_P(OnBackend, AGyroHelpsASwungSensorThroughItsExtrinsicAndItsGapsDoNoHarm) {
  sim::Settings settings = run_named("swing");
  settings.columns = 256;
  const sim::Simulator simulator(settings);
  OdometryOptions options = with_auto_sizes();
  options.T_sensor_imu = pose_of((Vector6() << 1, -2, 0.5, 0.1, 0, 0).finished());
  const auto with_gyro_until = [&](double silent_from, double silent_to) {
    const auto feed = [&](Odometry& odometry, double frame) {
      if (frame > silent_from && frame < silent_to) return;
      odometry.add_gyro(options.T_sensor_imu.linear().transpose() * simulator.gyro(frame),
                        frame * sim::kPeriod);
    };
    return degrees_off(simulator, Odometry(options, context_for(GetParam())), feed);
  };
  const double without = with_gyro_until(-9, 99);
  EXPECT_LT(with_gyro_until(0, 0), 0.85 * without);
  EXPECT_LT(with_gyro_until(4.2, 8.7), without);
}

TEST_P(OnBackend, WheelsCarryThePoseThroughBlindScansAndTheirExtrinsicCounts) {
  const sim::Simulator simulator = drive(1.0);
  OdometryOptions options;
  options.T_sensor_body = yawed(2.0, 0.5, -0.3);
  Odometry odometry(options, context_for(GetParam()));
  // The vehicle stops and turns on the spot, which no constant velocity predicts.
  const auto truth = [&](int frame) {
    return truth_at(simulator, std::min(frame, 3)) * yawed(0.3 * std::max(frame - 3, 0), 0, 0);
  };
  for (int frame = 0; frame < 9; ++frame) {
    odometry.add_pose(yawed(-1.0, 400, 70) * truth(frame) * options.T_sensor_body, 0.1 * frame);
    const bool blind = frame > 3 && frame < 8;
    const auto scan = simulator.scan_from(simulator.T_world_sensor(0) * truth(frame), frame);
    const Result result = odometry.add(blind ? PointView{} : view(scan), 0.1 * frame);
    EXPECT_EQ(result.converged(), !blind) << frame;
    EXPECT_TRUE(is_near(result.T_target_source, truth(frame), 0.05, 0.3)) << frame;
  }
}

TEST_P(OnBackend, WheelsThatJumpOrSlipDoNoHarm) {
  const sim::Simulator simulator = drive(1.0);
  Odometry odometry({}, context_for(GetParam()));
  for (int frame = 0; frame < 8; ++frame) {
    odometry.add_pose(frame < 4 ? translation(1.3 * frame, 0, 0) : yawed(2.0, -80, 0), 0.1 * frame);
    const Result result = odometry.add(view(simulator.scan(frame)), 0.1 * frame);
    EXPECT_TRUE(is_near(result, truth_at(simulator, frame), 0.05, 0.2)) << frame;
  }
}

TEST_P(OnBackend, AJumpOfTheOtherOdometryDoesNotBendTheSweep) {
  const sim::Simulator simulator(run_named("walk"));
  const auto feed = [&](double jump) {
    return [&simulator, jump](Odometry& odometry, double frame) {
      odometry.add_pose(yawed(frame > 6.2 ? jump / 10 : 0.0, 0, frame > 6.2 ? jump : 0.0) *
                            Pose(simulator.T_world_sensor(frame)),
                        frame * sim::kPeriod);
    };
  };
  const auto make = [&] { return Odometry(with_auto_sizes(), context_for(GetParam())); };
  EXPECT_NEAR(degrees_off(simulator, make(), feed(3)), degrees_off(simulator, make(), feed(0)),
              0.005);
}

TEST(OutsideMotion, BadSamplesAreRefused) {
  Odometry odometry;
  odometry.add_pose(Pose::Identity(), 1);
  odometry.add_gyro({0, 0, 1}, 1);
  EXPECT_TRUE(refuses("later", [&] { odometry.add_pose(Pose::Identity(), 1); }));
  EXPECT_TRUE(refuses("later", [&] { odometry.add_gyro({0, 0, 1}, 0.5); }));
  EXPECT_TRUE(refuses("radians", [&] { odometry.add_gyro({0, 0, 180}, 2); }));
  EXPECT_TRUE(refuses("finite", [&] { odometry.add_pose(translation(NAN, 0, 0), 2); }));
  OdometryOptions options;
  options.T_sensor_imu.linear() *= 2;
  EXPECT_TRUE(refuses("T_sensor_imu", [&] { const Odometry refused(options); }));
}

}  // namespace
}  // namespace voxreg::test
