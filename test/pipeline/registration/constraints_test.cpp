// Locks and priors.

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

TEST_P(OnSolver, LocksHoldWithATiltedGuessFarFromTheOrigin) {
  const Pose away = pose_of((Vector6() << 0.2, -0.1, 0.7, 1000, 300, 20).finished());
  const PreparedCloud target =
      context().prepare(view(moved(street_pair().target, away)), {0, 1e4, 0.2});
  const PreparedCloud source = context().prepare(view(street_pair().source), {0, 1e4, 0.2});
  const Pose truth = away * street_pair().T_target_source;
  for (const Optimizer optimizer : {Optimizer::GaussNewton, Optimizer::LevenbergMarquardt}) {
    for (const Method method : {Method::Vgicp, Method::Gicp}) {
      Options chosen = options(method);
      chosen.solver.optimizer = optimizer;
      Pose guess = translation(0.2, -0.15, 0.02) * truth;
      guess.linear() =
          pose_of((Vector6() << 0.001, 0, 0.02, 0, 0, 0).finished()).linear() * truth.linear();

      chosen.solver.locks = {false, false, true, true, true, false};
      const Result planar = context().align(target, source, guess, chosen);
      EXPECT_TRUE(is_near(planar, truth, 0.04, 0.12));
      EXPECT_NEAR(planar.T_target_source.translation().z(), guess.translation().z(), 1e-9);
      EXPECT_LT((planar.T_target_source.linear().row(2) - guess.linear().row(2)).norm(), 1e-12);
      const Eigen::Vector3d up = planar.T_target_source.linear().row(2);
      const Eigen::Matrix3d of_position = planar.covariance.bottomRightCorner<3, 3>();
      EXPECT_LT(up.dot(of_position * up), 1e-5 * of_position.trace());

      chosen.solver.locks = {false, false, false, true, true, true};
      guess.linear() = truth.linear();
      const Result shifted = context().align(target, source, guess, chosen);
      EXPECT_TRUE(is_near(shifted, truth, 0.02, 1e-5));

      chosen.solver.locks = {true, true, true, true, true, true};
      EXPECT_TRUE(
          context().align(target, source, guess, chosen).T_target_source.isApprox(guess, 1e-12));
    }
  }
}

TEST_P(OnSolver, LocksOnCloudsFarFromTheirOriginWorkAsNearIt) {
  const Pose truth = yawed(0.005, 0.3, -0.2);
  const Eigen::Vector3d site(450'000, 5'400'000, 300);
  std::vector<Eigen::Vector3d> target;
  std::vector<Eigen::Vector3d> source;
  for (const Eigen::Vector3f& point : street_pair().target) {
    target.emplace_back(point.cast<double>() + site);
    source.emplace_back(truth.inverse() * point.cast<double>() + site);
  }
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  chosen.solver.locks.z = true;
  Result result = context().align(view(target), view(source), Pose::Identity(), chosen);
  result.T_target_source =
      Eigen::Translation3d(-site) * result.T_target_source * Eigen::Translation3d(site);
  EXPECT_TRUE(is_near(result, truth, 0.02, 0.05));
}

TEST_P(OnSolver, LocksHoldTheSensorThatSeesASmallObject) {
  const Points object = moved(scaled(room_pair().source, 0.02F), translation(2, 0, 0));
  const Pose pan = yawed(0.002, 0, 0);
  Options chosen = options(Method::Gicp);
  chosen.solver.locks = {true, true, true};
  const Result result =
      context().align(view(moved(object, pan)), view(object), Pose::Identity(), chosen);
  EXPECT_TRUE(is_near(result, pan, 1e-9, 0.01));
}

TEST_P(OnSolver, LocksWorkOnAFlatCloud) {
  Points walls;  // A 2D scan of a room.
  for (const Eigen::Vector3f& r : random_points(1500, 2)) {
    const float side = r.z() > 0 ? 1.0F : -1.0F;
    walls.emplace_back(r.y() > 0 ? Eigen::Vector3f(6.3F * r.x(), 4.4F * side, 0)
                                 : Eigen::Vector3f(6.3F * side, 4.4F * r.x(), 0));
  }
  const Pose motion = pose_of((Vector6() << 0, 0, 0.02, 0.1, -0.08, 0).finished());
  for (const Method method : {Method::Vgicp, Method::NdtD2d, Method::Icp}) {
    Options chosen = options(method);
    chosen.cloud.regularization = Regularization::MinEig;
    chosen.solver.locks = {false, false, true, true, true, false};
    const Result result = context().align(view(walls), view(moved(walls, motion.inverse())),
                                          Pose::Identity(), chosen);
    EXPECT_TRUE(is_near(result, motion, 0.02, 0.2)) << to_string(method);
    EXPECT_TRUE(
        result.T_target_source.matrix().row(2).isApprox(Eigen::RowVector4d::UnitZ(), 1e-12));
    EXPECT_EQ(context().assess(view(walls), view(walls), translation(0.4, 0, 0), chosen).status,
              Status::PoorFit)
        << to_string(method);
  }

  // Every normal points along z, so point-to-plane ICP knows nothing of the unlocked axes.
  Options chosen = options(Method::PlaneIcp);
  chosen.solver.locks = {false, false, true, true, true, false};
  EXPECT_EQ(context().align(view(walls), view(walls), translation(0.01, 0, 0), chosen).status,
            Status::NoProgress);
}

TEST_P(OnSolver, APriorBalancesThePoints) {
  const PreparedCloud target = context().prepare(view(street_pair().target), {0, 100, 0.2});
  const Pose aside = translation(15, -8, 1);  // So that the origin is not the pivot.
  const PreparedCloud source =
      context().prepare(view(moved(street_pair().source, aside)), {0, 100, 0.2});
  const Pose guess = street_pair().T_target_source * aside.inverse();
  for (const Optimizer optimizer : {Optimizer::GaussNewton, Optimizer::LevenbergMarquardt}) {
    Options chosen = options(Method::Gicp);
    chosen.solver.optimizer = optimizer;
    chosen.solver.translation_tolerance = 1e-5;
    const Result free = context().align(target, source, guess, chosen);
    const Vector6 offset = (Vector6() << 2e-4, -1e-4, 3e-4, 0.01, -0.008, 0.006).finished();
    const Pose believed = free.T_target_source * pose_of(offset);

    // With as much information as the points have, it meets them half way.
    chosen.solver.prior = PosePrior{believed, free.hessian};
    const Result both = context().align(target, source, guess, chosen);
    EXPECT_TRUE(is_near(both, free.T_target_source * pose_of(offset / 2), 1.5e-3, 0.004));
    EXPECT_NEAR(both.covariance.trace() / free.covariance.trace(), 0.5, 0.05);

    // Stiff on one axis, it still leaves the others to the points.
    chosen.solver.prior->information = 1e14 * Vector6::Unit(5) * Vector6::Unit(5).transpose();
    const Result stiff = context().align(target, source, guess * translation(0.1, 0.1, 0), chosen);
    EXPECT_NEAR(difference(believed, stiff.T_target_source)[5], 0, 1e-5);
    EXPECT_TRUE(is_near(stiff, free.T_target_source, 0.012, 0.05));
    EXPECT_TRUE(stiff.degenerate_directions.empty());

    chosen.solver.prior->information *= -1;
    EXPECT_TRUE(refuses("semi-definite", [&] { context().align(target, source, guess, chosen); }));
  }
}

TEST_P(OnSolver, APriorGivenAsACovarianceIsFusedInTrueUnits) {
  const Points& target = street_pair().target;
  const Points& source = street_pair().source;
  const Pose guess = street_pair().T_target_source;
  for (const Method method : {Method::Vgicp, Method::Ndt, Method::Gicp}) {
    Options chosen = options(method);
    chosen.cloud.downsample = 0.25;
    const Result free = context().align(view(target), view(source), guess, chosen);
    const Vector6 offset = free.covariance.diagonal().cwiseSqrt();
    chosen.solver.prior = PosePrior{free.T_target_source * pose_of(offset)};
    chosen.solver.prior->covariance = free.covariance;
    const Result both = context().align(view(target), view(source), guess, chosen);
    ASSERT_TRUE(both.converged());
    const Vector6 share =
        difference(free.T_target_source, both.T_target_source).cwiseQuotient(offset);
    EXPECT_LT((share.array() - 0.5).abs().maxCoeff(), 0.1) << to_string(method);
    EXPECT_NEAR(both.covariance.trace() / free.covariance.trace(), 0.5, 0.1);

    const auto align = [&] { context().align(view(target), view(source), guess, chosen); };
    chosen.solver.prior->covariance = -free.covariance;
    EXPECT_TRUE(refuses("covariance", align));
    chosen.solver.prior = PosePrior{guess, free.hessian, free.covariance};
    EXPECT_TRUE(refuses("not both", align));
  }
}

}  // namespace
}  // namespace voxreg::test
