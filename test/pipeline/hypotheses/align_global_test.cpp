// Registration with no guess.

#include "library_fixture.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::test {
namespace {

Pose any_motion(double rx, double ry, double rz) {
  return pose_of((Vector6() << rx, ry, rz, 31, -17, 6).finished());
}

Options for_global(Options options, bool upright, double resolution = 1.0) {
  options.map.resolution = resolution;
  options.cloud.downsample = resolution / 4;
  options.search.upright = upright;
  return options;
}

Pair street_scans(sim::Scene scene = sim::Scene::Street, double apart = 6) {
  sim::Settings settings;
  settings.scene = scene;
  settings.step = apart;
  return simulated_pair(settings);
}

Pair with_source_moved(Pair pair, const Pose& motion) {
  return {std::move(pair.target), moved(pair.source, motion),
          pair.T_target_source * motion.inverse()};
}

Result align_global(Context& context, const Pair& pair, const Options& options) {
  return context.align_global(view(pair.target), view(pair.source), options);
}

/// Compares where the source's sensor ends up, which `motion` took away from the origin.
testing::AssertionResult finds(Context& context, const Pair& pair, const Pose& motion,
                               const Options& options) {
  Result result = align_global(context, with_source_moved(pair, motion), options);
  result.T_target_source = result.T_target_source * motion;
  return is_near(result, pair.T_target_source, 0.15 * options.map.resolution, 1.0);
}

/// The surface of a lumpy ball, 15 cm across, from the side that `towards` points to.
Points lump_seen_from(const Eigen::Vector3f& towards, unsigned seed) {
  const Points bumps = random_points(14, 2, 99);
  Points points;
  for (const Eigen::Vector3f& r : random_points(20000, 2, seed)) {
    const Eigen::Vector3f ray = r.normalized();
    float radius = 0.05F;
    for (const Eigen::Vector3f& bump : bumps)
      radius += 0.03F * bump.norm() * std::exp(12 * (ray.dot(bump.normalized()) - 1));
    if (ray.dot(towards) > -0.3F) points.push_back(ray * radius);
  }
  return points;
}

TEST_P(OnBackend, GlobalRegistrationFindsAnyPoseWithEveryMethod) {
  const Pair pair = street_scans();
  double angle = 0.3;
  for (const Method method : kAllMethods) {
    angle += 0.4;
    EXPECT_TRUE(finds(context(), pair, any_motion(angle, -1, 0.5 * angle),
                      for_global(options(method), false)))
        << to_string(method);
  }
}

TEST_P(OnBackend, UprightRegistrationAllowsTenDegreesOfTiltAndRefusesAnUpturnedCloud) {
  const Pair pair = street_scans();
  const Options upright = for_global(options(), true);
  for (const double yaw : {-2.9, -1.0, 1.7})
    EXPECT_TRUE(finds(context(), pair, yawed(yaw, 9, 4) * any_motion(0.1, 0.1, 0), upright)) << yaw;
  EXPECT_EQ(align_global(context(), with_source_moved(pair, any_motion(3.0, 0, 0)), upright).status,
            Status::PoorFit);
}

TEST_P(OnBackend, GlobalRegistrationSolvesANearlySymmetricRoomAndARoundedObject) {
  EXPECT_TRUE(
      finds(context(), room_pair(), any_motion(2, 1, -1), for_global(options(), false, 0.4)));
  const Pair lump{lump_seen_from({0, 0, 1}, 1), lump_seen_from({0.5F, 0, 0.85F}, 2)};
  Options small = for_global(options(), false, 0.008);
  small.solver.translation_tolerance = 1e-5;
  for (const double angle : {0.9, 1.8, 2.7}) {
    const Pose motion = pose_of((Vector6() << angle, 1, -0.4, 0.3, 0, 0.1).finished());
    EXPECT_TRUE(finds(context(), lump, motion, small)) << angle;
  }
}

TEST_P(OnBackend, ScansOfDifferentPlacesAreNotConverged) {
  for (const std::uint64_t seed : {2, 3, 4}) {
    sim::Settings elsewhere;
    elsewhere.seed = seed;
    const Pair pair{street_pair().target, simulated_pair(elsewhere).source};
    const Result result = align_global(context(), pair, for_global(options(), seed > 2));
    EXPECT_EQ(result.status, Status::PoorFit) << seed;
    EXPECT_FALSE(result.candidates.empty());
  }
}

TEST_P(OnBackend, ASymmetricRoomIsAmbiguousAndBothPosesAreCandidates) {
  const auto box = [](unsigned seed) {
    Points points = random_points(30000, 2, seed);
    for (Eigen::Vector3f& point : points)
      point = (point / point.cwiseAbs().maxCoeff()).cwiseProduct(Eigen::Vector3f(4.6F, 2.9F, 1.3F));
    return points;
  };
  const Pose motion = yawed(1, 3, 2);
  const Result result = align_global(context(), with_source_moved({box(1), box(2)}, motion),
                                     for_global(options(), true, 0.4));
  EXPECT_EQ(result.status, Status::Ambiguous);
  ASSERT_GE(result.candidates.size(), 2U);
  EXPECT_EQ(result.candidates[0].T_target_source.matrix(), result.T_target_source.matrix());
  const auto is_found = [&](const Pose& pose) {
    const auto is_it = [&](const Result& candidate) {
      return is_near(candidate.T_target_source * motion, pose, 0.05, 0.5);
    };
    return is_it(result.candidates[0]) || is_it(result.candidates[1]);
  };
  EXPECT_TRUE(is_found(Pose::Identity()));
  EXPECT_TRUE(is_found(yawed(EIGEN_PI, 0, 0)));
}

TEST_P(OnBackend, ACorridorOrBareGroundIsNotConvergedWithNoGuess) {
  Points ground = random_points(20000, 40);
  for (Eigen::Vector3f& point : ground) point.z() *= 0.0005F;
  for (const Pair& pair : {street_scans(sim::Scene::Corridor, 3), Pair{ground, ground}}) {
    for (const bool upright : {false, true})
      EXPECT_FALSE(align_global(context(), pair, for_global(options(), upright, 0.5)).converged());
  }
}

TEST_P(OnBackend, AScanIsFoundInASavedMapAndOnlyWhileItsPlaceIsThere) {
  sim::Settings settings;
  settings.step = 8;
  const sim::Simulator simulator(settings);
  const Options upright = for_global(options(), true);
  const auto scan = [&](int frame) {
    return context().prepare(view(simulator.scan(frame)), upright.cloud);
  };
  const Pose far_away = translation(4e5, 5e6, 100);
  const auto place_of = [&](int frame) { return Pose(far_away * simulator.T_world_sensor(frame)); };
  VoxelMap map = context().build_map({}, upright);
  for (int frame = 0; frame <= 12; frame += 2) context().insert(map, scan(frame), place_of(frame));
  map = context().map_from_bytes(context().map_to_bytes(map));
  EXPECT_TRUE(is_near(context().align_global(map, scan(7), upright), place_of(7), 0.1, 0.3));
  EXPECT_FALSE(context().align_global(map, scan(41), upright).converged());
  for (const int frame : {40, 42}) context().insert(map, scan(frame), place_of(frame));
  EXPECT_TRUE(is_near(context().align_global(map, scan(41), upright), place_of(41), 0.1, 0.3));
}

TEST_P(OnBackend, InALargeMapAPlaceThatHoldsOnlyPartOfTheScanIsNotConverged) {
  sim::Settings settings;
  settings.max_range = 25;
  const sim::Simulator simulator(settings);
  const Options chosen = for_global(options(), true);
  VoxelMap map = context().build_map({}, chosen);
  for (int frame = 0; frame < 600; frame += 8) {
    context().insert(map, context().prepare(view(simulator.scan(frame)), chosen.cloud),
                     simulator.T_world_sensor(frame));
  }
  const auto query = [&](int frame) {
    const PreparedCloud scan = context().prepare(view(simulator.scan(frame)), chosen.cloud);
    return context().align_global(map, scan, chosen);
  };
  EXPECT_TRUE(is_near(query(300), simulator.T_world_sensor(300), 0.1, 0.5));
  // The same street goes on, with other buildings.
  for (const int frame : {700, 800, 900}) EXPECT_FALSE(query(frame).converged()) << frame;
}

TEST_P(OnBackend, GlobalRegistrationRepeatsToTheBitAndKeepsWhatItDerives) {
  const Pair pair = with_source_moved(street_scans(), any_motion(1, 2, 0));
  Options chosen = for_global(options(), false);
  const Result first = align_global(context(), pair, chosen);
  const PreparedCloud target = context().prepare(view(pair.target), chosen.cloud);
  const PreparedCloud source = context().prepare(view(pair.source), chosen.cloud);
  const auto expect_first_again = [&] {
    const Result again = context().align_global(target, source, chosen);
    ASSERT_EQ(again.candidates.size(), first.candidates.size());
    for (std::size_t i = 0; i < first.candidates.size(); ++i) {
      EXPECT_EQ(again.candidates[i].T_target_source.matrix(),
                first.candidates[i].T_target_source.matrix());
      EXPECT_EQ(again.candidates[i].support, first.candidates[i].support);
    }
  };
  context().align(target, source, pair.T_target_source, chosen);
  const std::size_t before = context().statistics().bytes_in_use;
  expect_first_again();
  const std::size_t kept = context().statistics().bytes_in_use;
  EXPECT_GT(kept, before);
  expect_first_again();
  EXPECT_EQ(context().statistics().bytes_in_use, kept);

  // What was kept for other settings is not used.
  chosen.map.resolution = 2;
  EXPECT_EQ(context().align_global(target, source, chosen).support,
            align_global(context(), pair, chosen).support);
  chosen.map.resolution = 1;
  expect_first_again();
}

TEST_P(OnBackend, GlobalRegistrationRefusesWhatNeedsAGuessAndSurvivesShapelessClouds) {
  Options chosen = options();
  chosen.solver.locks.z = true;
  EXPECT_TRUE(refuses("locks", [&] { align_global(context(), street_pair(), chosen); }));
  chosen = options();
  chosen.solver.prior = PosePrior{};
  EXPECT_TRUE(refuses("prior", [&] { align_global(context(), street_pair(), chosen); }));
  EXPECT_EQ(context().align_global(VoxelMap(), PreparedCloud()).status, Status::TooFewPoints);

  Points line = random_points(3000, 50);
  for (Eigen::Vector3f& point : line) point.tail<2>().setZero();
  const Points& street = street_pair().target;
  const Points same(500, Eigen::Vector3f(1, 2, 3));
  for (const Points& odd : {Points(), same, line, random_points(30, 5), random_points(500, 1e6F)}) {
    for (const Method method : {Method::Vgicp, Method::Ndt}) {
      for (const Pair& pair : {Pair{street, odd}, Pair{odd, street}}) {
        const Result result = align_global(context(), pair, for_global(options(method), true));
        EXPECT_FALSE(result.converged()) << odd.size();
        EXPECT_TRUE(result.T_target_source.matrix().allFinite());
      }
    }
  }
}

TEST(Judge, ALargeTargetDoesNotExcuseAPartThatLiesOnNothing) {
  const auto status = [](double times_larger, double of_whole) {
    std::vector<detail::Evidence> ranked(2);
    ranked[0].support = {0.78, of_whole, 0.8, of_whole / 0.78, 1000};
    ranked[1].support = {0.1, 0.1, 0.8, 1, 1000};
    ranked[0].result.status = Status::Converged;
    ranked[0].result.covariance.setZero();
    return verdict(ranked, detail::trial_anywhere(times_larger), Options());
  };
  EXPECT_EQ(status(1, 0.5), Status::Converged);
  EXPECT_EQ(status(160, 0.5), Status::PoorFit);
  EXPECT_EQ(status(160, 0.75), Status::Converged);
}

}  // namespace
}  // namespace voxreg::test
