// The odometry class on simulated drives.

#include "slam/run_fixture.hpp"

namespace voxreg::test {
namespace {

Odometry make_odometry(const Variant& variant, double map_radius = 100) {
  OdometryOptions options;
  options.registration.solver.reduction = variant.reduction;
  options.map_radius = map_radius;
  return Odometry(options, context_for(variant));
}

TEST_P(OnSolver, OdometryStartsAtSpeedAndKeepsItsMapBounded) {
  const sim::Simulator simulator = drive(3.0);
  Odometry odometry = make_odometry(GetParam(), 30);
  for (int frame = 0; frame < 30; ++frame) {
    ASSERT_TRUE(is_near(odometry.add(view(simulator.scan(frame))), truth_at(simulator, frame),
                        0.05 + 0.005 * frame, 0.3))
        << frame;
  }
  for (const Voxel& voxel : odometry.context().voxels(odometry.map())) {
    // The last few scans reach farther than the radius, until the next crop.
    ASSERT_LT((voxel.mean - truth_at(simulator, 29).translation()).norm(), 85);
  }
  EXPECT_LT(odometry.map().size(), 15'000U);
}

TEST_P(OnSolver, OdometryBridgesBadScansAndGaps) {
  const sim::Simulator simulator = drive(1.0);
  Odometry odometry = make_odometry(GetParam());
  EXPECT_EQ(odometry.add({}, -0.1).status, Status::TooFewPoints);
  for (const int frame : {0, 1, 2, 3, 4, 5, 6, 10, 11}) {
    const bool bad = frame == 4 || frame == 5;
    const Points junk = random_points(frame == 4 ? 0 : 3000, 20);
    const std::size_t voxels = odometry.map().size();
    const Result result = bad ? odometry.add(view(junk), 0.1 * frame)
                              : odometry.add(view(simulator.scan(frame)), 0.1 * frame);
    EXPECT_EQ(result.converged(), !bad) << frame;
    EXPECT_TRUE(is_near(result.T_target_source, truth_at(simulator, frame), bad ? 0.1 : 0.03,
                        bad ? 1 : 0.1))
        << frame;
    EXPECT_EQ(odometry.map().size() == voxels, bad);
  }
  EXPECT_TRUE(refuses("later", [&] { odometry.add({}, 0.5); }));
}

TEST_P(OnSolver, DeskewingUndoesTheSensorsMotion) {
  const Vector6 velocity = (Vector6() << 0.05, -0.05, 0.6, 15, 0.5, 0).finished();
  const auto T_start_sensor = [&](double time) {
    Pose pose = pose_of(velocity * time / 1024);  // Many small steps along the twist.
    for (int doubling = 0; doubling < 10; ++doubling) pose = pose * pose;
    return pose;
  };
  const Points& world = street_pair().target;
  std::vector<float> times;
  for (const Eigen::Vector3f& point : world)
    times.push_back(std::atan2(point.y(), point.x()) / 6.2832F * 0.1F);
  const auto skewed_scan = [&](double time) {
    Points points;
    for (std::size_t i = 0; i < world.size(); ++i) {
      points.emplace_back(
          (T_start_sensor(time + times[i]).inverse() * world[i].cast<double>()).cast<float>());
    }
    return points;
  };
  const auto timed = [&](const Points& points) {
    PointView scan = view(points);
    scan.times = times.data();
    return scan;
  };

  CloudOptions moving;
  moving.velocity = velocity;
  const auto straight = context().points(context().prepare(timed(skewed_scan(0)), moving));
  for (std::size_t i = 0; i < world.size(); ++i)
    ASSERT_LT((straight.at(i) - world[i].cast<double>()).norm(), 1e-3);

  Odometry with_times = make_odometry(GetParam());
  Odometry without = make_odometry(GetParam());
  Result deskewed;
  for (int frame = 0; frame < 6; ++frame) {
    const Points scan = skewed_scan(0.1 * frame);
    deskewed = with_times.add(timed(scan));
    without.add(view(scan));
  }
  EXPECT_TRUE(is_near(deskewed, T_start_sensor(0.5), 0.1, 0.3));
  const auto likeness = [&](Odometry& odometry) {
    const PreparedCloud straight_world = odometry.context().prepare(view(world));
    return odometry.context().align(odometry.map(), straight_world).fit_ratio;
  };
  EXPECT_GT(likeness(with_times), likeness(without) + 0.1);
}

}  // namespace
}  // namespace voxreg::test
