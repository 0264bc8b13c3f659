// The covariance, the free directions, and the figures of the fit.

#include <random>

#include <voxreg/detail/quantile.hpp>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

constexpr double kChiSquaredAt99 = 16.81;  // With six degrees of freedom.

double sigma_of(const Result& result) {
  return std::sqrt(result.covariance.diagonal().tail<3>().sum());
}

Pair corridor_pair(double noise = 0.01) {
  return simulated_pair({sim::Scene::Corridor, 1, 32, 512, noise, 80, 0.3});
}

TEST_P(OnBackend, ErrorsLieInsideTheCovarianceAndAreNotFarSmaller) {
  std::vector<Pair> pairs;
  for (std::uint64_t seed = 11; seed < 17; ++seed)
    pairs.push_back(simulated_pair({sim::Scene::Street, seed, 32, 400, 0.02, 80, 0.5}));
  for (const Method method : kAllMethods) {
    Options chosen = options(method);
    chosen.cloud.downsample = 0.25;
    int inside = 0;
    std::vector<double> errors;
    std::vector<double> sigmas;
    for (const auto& [target, source, truth] : pairs) {
      const Result result = context().align(view(target), view(source), truth, chosen);
      ASSERT_TRUE(result.converged()) << to_string(method);
      const Vector6 error = difference(result.T_target_source, truth);
      inside += error.dot(result.covariance.ldlt().solve(error)) < kChiSquaredAt99 ? 1 : 0;
      errors.push_back(error.tail<3>().norm());
      sigmas.push_back(sigma_of(result));
    }
    EXPECT_GE(inside, 5) << to_string(method);
    EXPECT_LT(detail::median(sigmas), 8 * detail::median(errors)) << to_string(method);
  }
}

TEST_P(OnBackend, TheCovarianceFollowsTheNoiseAndNotTheNumberOfPoints) {
  const auto result_with = [&](int columns, double noise) {
    const Pair pair = simulated_pair({sim::Scene::Hall, 1, 32, columns, noise, 40, 0.1});
    Options chosen = options();
    chosen.map.resolution = 0.5;
    return context().align(view(pair.target), view(pair.source), pair.T_target_source, chosen);
  };
  const Result usual = result_with(512, 0.01);
  const Result noisy = result_with(512, 0.04);
  EXPECT_GT(sigma_of(noisy), 1.3 * sigma_of(usual));
  EXPECT_GT(noisy.rms, 1.5 * usual.rms);
  EXPECT_GT(sigma_of(result_with(2048, 0.01)), 0.6 * sigma_of(usual));
}

TEST_P(OnSolver, LinearizeOffersTheInverseOfTheCovariance) {
  const PreparedCloud target = context().prepare(view(street_pair().target), {0, 100, 0.25});
  const PreparedCloud source = context().prepare(view(street_pair().source), {0, 100, 0.25});
  for (const Method method : {Method::Vgicp, Method::Ndt, Method::Gicp}) {
    const Result result = context().align(target, source, Pose::Identity(), options(method));
    const Matrix6 product =
        result.covariance *
        context().linearize(target, source, result.T_target_source, options(method)).information;
    EXPECT_LT((product.diagonal().array() - 1).abs().maxCoeff(), 0.25) << to_string(method);
  }
}

TEST_P(OnSolver, ACorridorIsUnderconstrainedAndThePoseStaysAtTheGuessAlongIt) {
  const auto [target, source, truth] = corridor_pair();
  const Eigen::Vector3d axis = truth.translation().normalized();
  const Pose guess =
      truth *
      pose_of((Vector6() << 0, 0, 0.01, 0.2 * axis + Eigen::Vector3d(0, 0, 0.05)).finished());
  for (const Method method : kAllMethods) {
    SCOPED_TRACE(to_string(method));
    Options chosen = options(method);
    chosen.cloud.downsample = 0.25;
    const Result held = context().align(view(target), view(source), guess, chosen);
    EXPECT_EQ(held.status, Status::Underconstrained);
    ASSERT_EQ(held.degenerate_directions.size(), 1U);
    const Vector6& free = held.degenerate_directions[0];
    EXPECT_GT(std::abs(free.tail<3>().dot(axis)), 0.99);
    EXPECT_GT(free.dot(held.covariance * free), 100);
    EXPECT_TRUE(is_near(held.T_target_source, truth * Eigen::Translation3d(0.2 * axis), 0.02, 0.3));
    EXPECT_EQ(context().assess(view(target), view(source), truth, chosen).status,
              Status::Underconstrained);
    const Linearization fit = context().linearize(context().prepare(view(target)),
                                                  context().prepare(view(source)), truth, chosen);
    EXPECT_EQ(fit.status, Status::Converged);
    EXPECT_LT(free.dot(fit.information * free), 1e-3 * fit.information.diagonal().tail<3>().sum());
  }
}

TEST_P(OnBackend, ACorridorIsFreeAtAnyNoiseWithNoSizeGiven) {
  for (const double noise : {0.0, 0.01, 0.04}) {
    const auto [target, source, truth] = corridor_pair(noise);
    const Result result = context().align(view(target), view(source), Pose::Identity(), defaults());
    EXPECT_EQ(result.status, Status::Underconstrained) << noise;
    EXPECT_EQ(result.degenerate_directions.size(), 1U) << noise;
  }
}

TEST_P(OnBackend, A2dScanOfACorridorIsNotTakenAtItsGuess) {
  const auto scan = [](int beams, unsigned seed) {
    Points points;
    std::mt19937 random(seed);
    std::normal_distribution<float> noise(0, 0.01F);
    for (int i = 0; i < beams; ++i) {
      const float angle = 6.2831853F * static_cast<float>(i) / static_cast<float>(beams) + 1e-3F;
      const float range = 1 / std::abs(std::sin(angle)) + noise(random);
      if (range < 12) points.emplace_back(range * std::cos(angle), range * std::sin(angle), 0);
    }
    return points;
  };
  for (const int beams : {360, 720, 1080}) {
    for (const double guess : {0.0, 0.1, 0.3}) {
      const Result result = context().align(view(scan(beams, 1)), view(scan(beams, 2)),
                                            translation(guess, 0, 0), defaults());
      EXPECT_FALSE(result.converged()) << beams << ' ' << guess;
    }
  }
}

TEST_P(OnBackend, PointsAlongALineDoNotConvergeAndHaveAValidCovariance) {
  Points line = random_points(100, 4);
  for (Eigen::Vector3f& point : line) point = Eigen::Vector3f(1, 2, 0.5F) * point.x();
  const Result result =
      context().align(view(line), view(line), Pose::Identity(), defaults(Method::Icp));
  EXPECT_FALSE(result.converged());
  EXPECT_EQ(result.covariance.llt().info(), Eigen::Success);
}

TEST_P(OnSolver, ALockOrAPriorThatCoversTheFreeDirectionConverges) {
  const Pair corridor = corridor_pair();
  const Pose& truth = corridor.T_target_source;
  const auto align = [&](const Locks& locks, const std::optional<PosePrior>& prior) {
    Options chosen = options();
    chosen.cloud.downsample = 0.25;
    chosen.solver.locks = locks;
    chosen.solver.prior = prior;
    return context().align(view(corridor.target), view(corridor.source), truth, chosen);
  };
  EXPECT_TRUE(is_near(align({true}, {}), truth, 0.02, 0.2));
  EXPECT_EQ(align({false, false, true}, {}).status, Status::Underconstrained);

  const Pose ahead = truth * Eigen::Translation3d(truth.translation());
  const Result fused = align({}, PosePrior{ahead, Matrix6::Zero(), 0.01 * Matrix6::Identity()});
  EXPECT_TRUE(is_near(fused, ahead, 0.03, 0.2));
  EXPECT_TRUE(fused.degenerate_directions.empty());
  EXPECT_NEAR(sigma_of(fused), 0.1, 0.01);
  EXPECT_TRUE(align({}, PosePrior{truth, 1e6 * Matrix6::Identity()}).converged());
  const Matrix6 on_height = 1e6 * Vector6::Unit(5) * Vector6::Unit(5).transpose();
  EXPECT_EQ(align({}, PosePrior{truth, on_height}).status, Status::Underconstrained);
}

TEST_P(OnSolver, DirectionsThatAreWeakButObservedAreNotFree) {
  Options chosen = options();
  chosen.cloud.downsample = 0.25;
  chosen.solver.degeneracy_ratio = 0.5;  // The street's walls are weak beside its ground.
  const auto& [target, source, truth] = street_pair();
  const Result result = context().align(view(target), view(source), Pose::Identity(), chosen);
  EXPECT_TRUE(result.degenerate_directions.empty());
  EXPECT_TRUE(is_near(result, truth, 0.03, 0.1));
}

TEST_P(OnSolver, ANoiseFreePlaneHasThreeFreeDirectionsThatStayAtTheGuess) {
  Points plane = random_points(3000, 10);
  for (Eigen::Vector3f& point : plane) point.z() = 0;
  const Pose along = pose_of((Vector6() << 0, 0, 0.02, 0.2, -0.1, 0).finished());
  for (const Method method : {Method::Vgicp, Method::Gicp, Method::PlaneIcp}) {
    const Result result =
        context().align(view(plane), view(plane), translation(0, 0, 0.1) * along, options(method));
    EXPECT_EQ(result.status, Status::Underconstrained);
    EXPECT_EQ(result.degenerate_directions.size(), 3U);
    EXPECT_TRUE(is_near(result.T_target_source, along, 1e-3, 0.01)) << to_string(method);
  }
}

TEST_P(OnBackend, APlaneJustAcrossTheVoxelsFacesIsFoundByTheRetry) {
  Points plane = random_points(3000, 10);
  for (Eigen::Vector3f& point : plane) point.z() = 0.01F;
  const Result result =
      context().align(view(plane), view(plane), translation(0, 0, -0.03), options());
  EXPECT_TRUE(result.retried);
  EXPECT_EQ(result.status, Status::Underconstrained);
  EXPECT_TRUE(is_near(result.T_target_source, Pose::Identity(), 1e-3, 0.01));
}

TEST_P(OnBackend, ASphereIsFreeToTurnAboutItsCentre) {
  Points sphere = random_points(6000, 2);
  for (Eigen::Vector3f& point : sphere) point = 4 * point.normalized() + Eigen::Vector3f(9, 2, 0);
  const Result result =
      context().align(view(sphere), view(sphere), translation(0.1, 0, 0.05), options());
  EXPECT_EQ(result.status, Status::Underconstrained);
  EXPECT_EQ(result.degenerate_directions.size(), 3U);
  const Eigen::Vector3d centre(9, 2, 0);
  EXPECT_LT((result.T_target_source * centre - centre).norm(), 0.01);
}

TEST_P(OnBackend, RmsAndOverlapAreThoseOfTheSurfacesThatOverlap) {
  Points floor = random_points(20000, 20);
  Points half;
  for (Eigen::Vector3f& point : floor) {
    point.z() = 0.5F;
    if (point.x() > 0) half.push_back(point);
  }
  for (const Method method : {Method::Vgicp, Method::Ndt, Method::Icp}) {
    const Result result =
        context().assess(view(half), view(floor), translation(0, 0, 0.04), options(method));
    EXPECT_NEAR(result.rms, 0.04, 0.004) << to_string(method);
    EXPECT_NEAR(result.overlap, 0.5, 0.06) << to_string(method);
  }
}

TEST_P(OnBackend, APoseThatMatchedNothingIsUnknownInEveryDirection) {
  const Result lost = context().align(view(street_pair().target), view(street_pair().source),
                                      translation(1000, 0, 0), options());
  EXPECT_EQ(lost.status, Status::NoOverlap);
  EXPECT_GT(lost.covariance.diagonal().minCoeff(), 1);
  EXPECT_EQ(lost.overlap, 0);
}

}  // namespace
}  // namespace voxreg::test
