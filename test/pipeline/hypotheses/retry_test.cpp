// The coarse-to-fine retry after a failed check.

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

/// Too far from the street's true pose for any method on its own.
Pose poor_guess() {
  return yawed(0.45, 4, -4);
}

Options with_short_reach(Options options) {
  if (!uses_voxel_map(options.method)) options.solver.max_correspondence_distance = 0.7;
  options.cloud.downsample = 0.25;
  return options;
}

TEST_P(OnSolver, ARetryFindsThePoseThatTheFirstSolveMisses) {
  const Pair& pair = street_pair();
  for (const Method method : kAllMethods) {
    SCOPED_TRACE(to_string(method));
    Options chosen = with_short_reach(options(method));
    const auto align_from = [&](const Pose& guess) {
      return context().align(view(pair.target), view(pair.source), guess, chosen);
    };
    const Result retried = align_from(poor_guess());
    EXPECT_TRUE(is_near(retried, pair.T_target_source, 0.1, 0.3));
    EXPECT_TRUE(retried.retried);
    EXPECT_EQ(align_from(poor_guess()).T_target_source.matrix(), retried.T_target_source.matrix());
    const Result at_once = align_from(pair.T_target_source);
    EXPECT_TRUE(at_once.converged());

    chosen.solver.retry = false;
    const Result stuck = align_from(poor_guess());
    EXPECT_FALSE(stuck.converged() || stuck.retried);
    EXPECT_LT(stuck.support, retried.support);
    // Point-to-point ICP leaves even the true pose, for one where the scan lines coincide.
    if (method == Method::Icp) continue;
    EXPECT_FALSE(at_once.retried);
    EXPECT_EQ(align_from(pair.T_target_source).T_target_source.matrix(),
              at_once.T_target_source.matrix());
  }
}

TEST_P(OnSolver, RawScansDoNotStickToTheirRingsOnTheGround) {
  sim::Settings settings;
  settings.step = 1.7;
  settings.beams = 64;
  const Pair pair = simulated_pair(settings);
  for (const Method method : kVoxelMethods) {
    EXPECT_TRUE(is_near(
        context().align(view(pair.target), view(pair.source), Pose::Identity(), options(method)),
        pair.T_target_source, 0.15, 0.3))
        << to_string(method);
  }
}

TEST_P(OnSolver, ARoomThatFitsBetterTurnedAroundIsNotConverged) {
  const Pair room = room_pair();
  Options chosen = options();
  chosen.map.resolution = 0.4;
  chosen.cloud.downsample = 0.1;
  const auto align_from = [&](const Pose& offset) {
    return context().align(view(room.target), view(room.source), offset * room.T_target_source,
                           chosen);
  };
  EXPECT_TRUE(is_near(align_from(yawed(0.5, 1.2, -1)), room.T_target_source, 0.05, 0.5));
  const Result turned = align_from(yawed(EIGEN_PI + 0.5, 2, -0.4));
  EXPECT_GT(turned.support, chosen.solver.min_support);
  EXPECT_EQ(turned.status, Status::Ambiguous);
}

TEST_P(OnSolver, ThereIsNoRetryWhileSteppingOrWithTheCheckOff) {
  const auto retries = [&](int iterations, double min_support) {
    Options chosen = with_short_reach(options());
    chosen.solver.max_iterations = iterations;
    chosen.solver.min_support = min_support;
    return context()
        .align(view(street_pair().target), view(street_pair().source), poor_guess(), chosen)
        .retried;
  };
  EXPECT_TRUE(retries(10, 0.4));
  EXPECT_FALSE(retries(9, 0.4));
  EXPECT_FALSE(retries(10, 0));
}

TEST_P(OnSolver, LocksAndPriorsHoldThroughARetry) {
  const Pair& pair = street_pair();
  Options chosen = with_short_reach(options());
  const auto align = [&] {
    return context().align(view(pair.target), view(pair.source), poor_guess(), chosen);
  };
  chosen.solver.locks = {false, false, true, true, true, false};
  const Result planar = align();
  EXPECT_TRUE(planar.retried);
  EXPECT_TRUE(is_near(planar, pair.T_target_source, 0.1, 0.3));
  EXPECT_TRUE(planar.T_target_source.matrix().row(2).isApprox(Eigen::RowVector4d::UnitZ(), 1e-12));

  chosen.solver.locks = {true};
  const Result locked = align();
  EXPECT_TRUE(locked.retried && !locked.converged());
  EXPECT_NEAR(locked.T_target_source.translation().x(), poor_guess().translation().x(), 1e-9);

  chosen.solver.locks = {};
  chosen.solver.prior = PosePrior{poor_guess(), 1e13 * Matrix6::Identity()};
  const Result drawn = align();
  EXPECT_TRUE(drawn.retried && !drawn.converged());
  EXPECT_TRUE(is_near(drawn.T_target_source, poor_guess(), 1e-3, 0.01));

  // NDT's Hessian is far larger than VGICP's, so a prior that is weak beside it is not weak there.
  chosen = with_short_reach(options(Method::Ndt));
  chosen.solver.prior = PosePrior{poor_guess(), 1e-4 * align().hessian};
  EXPECT_TRUE(is_near(align(), pair.T_target_source, 0.1, 0.3));
}

TEST_P(OnSolver, ABatchRetriesOnlyTheGuessesThatFail) {
  const Pair& pair = street_pair();
  const VoxelMap map = context().build_map(context().prepare(view(pair.target), {0, 100, 0.25}));
  const PreparedCloud source = context().prepare(view(pair.source), {0, 100, 0.25});
  const std::vector<Pose> guesses = {poor_guess(), Pose::Identity(), yawed(-0.35, 5, 4)};
  for (const auto& [guess, result] : context().align_batch(map, source, guesses, options())) {
    EXPECT_TRUE(is_near(result, pair.T_target_source, 0.05, 0.2)) << guess;
    EXPECT_EQ(result.retried, guess != 1);
  }
}

TEST_P(OnSolver, ARetrySeesWhatWasInsertedSinceTheLastOne) {
  const Pair& pair = street_pair();
  const PreparedCloud target = context().prepare(view(pair.target), {0, 100, 0.25});
  const PreparedCloud source = context().prepare(view(pair.source), {0, 100, 0.25});
  const Pose elsewhere = translation(500, 0, 0);
  VoxelMap map = context().build_map(target);
  for (int copy = 0; copy < 3; ++copy) {  // So that the last insertion finds room, and is in place.
    context().insert(map, target, translation(0, 500.0 * (copy + 1), 0));
  }
  context().crop(map, Eigen::Vector3d::Zero(), 1e6);
  EXPECT_TRUE(context().align(map, source, poor_guess(), options()).retried);
  context().insert(map, target, elsewhere);
  EXPECT_TRUE(is_near(context().align(map, source, elsewhere * poor_guess(), options()),
                      elsewhere * pair.T_target_source, 0.05, 0.2));
}

}  // namespace
}  // namespace voxreg::test
