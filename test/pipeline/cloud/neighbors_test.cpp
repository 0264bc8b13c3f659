// Nearest neighbours against brute force, and covariances against Eigen in double.

#include <algorithm>
#include <limits>

#include <Eigen/Eigenvalues>

#include "api/context_state.hpp"
#include "library_fixture.hpp"
#include "pipeline/cloud/neighbors.hpp"

namespace voxreg::test {
namespace {

using Candidates = std::vector<std::pair<float, std::int32_t>>;

Candidates brute_force(const Points& points, const Eigen::Vector3f& query, std::size_t k) {
  Candidates all(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const volatile float x = (points[i].x() - query.x()) * (points[i].x() - query.x());
    const volatile float y = (points[i].y() - query.y()) * (points[i].y() - query.y());
    const volatile float z = (points[i].z() - query.z()) * (points[i].z() - query.z());
    all[i] = {x + y + z, static_cast<std::int32_t>(i)};  // Volatile, so that nothing is fused.
  }
  std::partial_sort(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(k, all.size())),
                    all.end());
  all.resize(k, {std::numeric_limits<float>::infinity(), -1});
  return all;
}

void expect_exact(Context& context, const Points& points, const Points& queries, int k) {
  const NearestPoints found = context.nearest(context.prepare(view(points)), view(queries), k);
  std::size_t entry = 0;
  for (const Eigen::Vector3f& query : queries) {
    for (const auto& expected : brute_force(points, query, static_cast<std::size_t>(k))) {
      ASSERT_EQ(std::pair(found.squared_distances.at(entry), found.indices.at(entry)), expected)
          << points.size() << " points, k " << k << ", entry " << entry;
      ++entry;
    }
  }
}

Eigen::Matrix3d weighted_covariance(const Points& points, const Candidates& neighbors,
                                    double falloff) {
  Eigen::Matrix4d moments = Eigen::Matrix4d::Zero();
  for (const auto& [squared, index] : neighbors) {
    const Eigen::Vector3f& p = points[static_cast<std::size_t>(index)];
    const Eigen::Vector4d point(p.x(), p.y(), p.z(), 1);
    moments += std::exp(-falloff * squared) * point * point.transpose();
  }
  moments /= double{moments(3, 3)};
  return (moments - moments.col(3) * moments.row(3)).topLeftCorner<3, 3>();
}

Eigen::Matrix3d regularized(const Eigen::Matrix3d& covariance, Regularization mode) {
  if (mode == Regularization::Frobenius) {
    const Eigen::Matrix3d raised = covariance + 1e-3 * Eigen::Matrix3d::Identity();
    return raised * raised.inverse().norm();
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(covariance);
  Eigen::Vector3d values = solver.eigenvalues();
  if (mode == Regularization::NormalizedMinEig) values /= values.maxCoeff();
  if (mode != Regularization::None) values = values.cwiseMax(1e-3);
  if (mode == Regularization::Plane) values << 1e-3, 1, 1;
  return solver.eigenvectors() * values.asDiagonal() * solver.eigenvectors().transpose();
}

/// A tilted, slightly rough sheet, so that every normal is well defined.
Points sheet(double offset) {
  Points points = random_points(1500, 10);
  for (Eigen::Vector3f& point : points) point.z() *= 0.003F;
  return moved(points, pose_of((Vector6() << 0.3, -0.5, 0.2, offset, -offset, 0).finished()));
}

TEST_P(OnBackend, NearestEqualsBruteForceForAnyK) {
  const Points queries = random_points(40, 60, 2);
  for (const int k : {1, 2, 20, 32, 33, 100})
    expect_exact(context(), street_pair().target, queries, k);
}

TEST_P(OnBackend, NearestEqualsBruteForceAroundEverySizeThreshold) {
  const Points queries = random_points(6, 25, 2);
  for (const std::size_t size :
       {1, 5, 31, 32, 33, 1024, 1025, 2049, 32'768, 32'769, 49'152, 49'153, 50'001, 200'001}) {
    const Points points = random_points(size, 20);
    for (const int k : {1, 40}) expect_exact(context(), points, queries, k);
  }
}

TEST_P(OnBackend, NearestBreaksTiesByIndex) {
  Points lattice;
  for (int i = 0; i < 3000; ++i)
    lattice.emplace_back(Eigen::Vector3i(i * 7 % 10, i / 10 % 10, i / 100 % 3).cast<float>());
  const Points queries = {{4, 4, 1}, {4.5F, 4.5F, 0.5F}, {-20, 3, 1}};
  for (const int k : {1, 20, 70}) {
    expect_exact(context(), lattice, queries, k);
    expect_exact(context(), Points(5000, {1, 2, 3}), queries, k);
  }
}

TEST_P(OnBackend, NearestCopesWithStrayPointsAndBadQueries) {
  Points points = random_points(3000, 10);
  points[0] = {1e7F, 0, 0};
  expect_exact(context(), points, {{0, 0, 0}, {9e6F, 0, 0}, {-1e12F, 0, 0}}, 3);
  const Points bad = {{std::numeric_limits<float>::quiet_NaN(), 0, 0}};
  for (const int k : {1, 2}) {
    const NearestPoints found = context().nearest(context().prepare(view(points)), view(bad), k);
    EXPECT_EQ(found.indices.back(), -1);
    EXPECT_TRUE(std::isinf(found.squared_distances.back()));
  }
  EXPECT_EQ(context().nearest({}, view(points)).indices.at(0), -1);
}

TEST_P(OnBackend, FitnessIsTheMeanSquaredNearestDistance) {
  const Points target = random_points(2000, 10);
  const Points source = random_points(300, 12, 2);
  const Pose pose = pose_of(Vector6::Constant(0.2));
  for (const double limit : {0.4, 100.0}) {
    double sum = 0;
    int count = 0;
    for (const Eigen::Vector3f& point : moved(source, pose)) {
      const double squared = brute_force(target, point, 1)[0].first;
      if (squared <= limit * limit) sum += squared, ++count;
    }
    EXPECT_NEAR(context().fitness(context().prepare(view(target)), context().prepare(view(source)),
                                  pose, limit),
                sum / count, 1e-5 * sum / count);
  }
}

TEST_P(OnBackend, CovariancesMatchEigenUnderEachRegularization) {
  for (const Regularization mode :
       {Regularization::None, Regularization::MinEig, Regularization::NormalizedMinEig,
        Regularization::Plane, Regularization::Frobenius}) {
    for (const auto& [k, offset] :
         {std::pair(20, 0.0), std::pair(50, 0.0), std::pair(20, 1000.0)}) {
      const Points points = sheet(offset);
      CloudOptions chosen;
      chosen.covariance_neighbors = k;
      chosen.regularization = mode;
      const auto found = context().covariances(context().prepare(view(points), chosen));
      for (std::size_t i = 0; i < points.size(); i += 37) {
        const auto neighbors = brute_force(points, points[i], static_cast<std::size_t>(k));
        ASSERT_TRUE(
            found[i].isApprox(regularized(weighted_covariance(points, neighbors, 0), mode), 1e-3))
            << "mode " << static_cast<int>(mode) << ", k " << k << ", point " << i;
      }
    }
  }
}

TEST_P(OnBackend, CovariancesUseTheExactNeighborsAmongTiesAndSuddenChangesOfDensity) {
  Points points = random_points(700, 30);
  for (const Eigen::Vector3f& point : random_points(700, 0.5F, 2)) points.push_back(point);
  for (int i = 0; i < 600; ++i) {  // A lattice, with some of its points moved by one float.
    points.emplace_back(Eigen::Vector3i(i % 10, i / 10 % 10, 20 + i / 100).cast<float>());
    if (i % 3 == 0) points.back().z() = std::nextafter(points.back().z(), 0.0F);
  }
  for (const int k : {3, 8, 20, 31, 48, 49}) {
    CloudOptions chosen;
    chosen.covariance_neighbors = k;
    chosen.regularization = Regularization::None;
    const auto found = context().covariances(context().prepare(view(points), chosen));
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto neighbors = brute_force(points, points[i], static_cast<std::size_t>(k));
      ASSERT_TRUE(found[i].isApprox(weighted_covariance(points, neighbors, 0), 1e-4))
          << "k " << k << ", point " << i;
    }
  }
}

TEST_P(OnBackend, CovariancesOfALargeCloudUseTheExactNeighbors) {
  // Enough points for a GPU to search leaf by leaf: a scan, a lattice full of ties, and duplicates.
  Points points = street_pair().target;
  for (const Eigen::Vector3f& point : random_points(60'001, 15)) points.push_back(point);
  for (int i = 0; i < 3000; ++i)
    points.emplace_back(Eigen::Vector3i(30 + i * 7 % 10, i / 10 % 10, i / 100).cast<float>());
  points.insert(points.end(), 500, {1, 2, 3});
  for (const int k : {5, 10, 20, 27, 32}) {
    CloudOptions options;
    options.downsample = options.min_range = 0;
    options.regularization = Regularization::None;
    options.covariance_neighbors = k;
    const auto found = context().covariances(context().prepare(view(points), options));
    ASSERT_EQ(found.size(), points.size());
    for (auto i = static_cast<std::size_t>(k); i < points.size(); i += 251) {
      const Eigen::Matrix3d expected =
          weighted_covariance(points, brute_force(points, points[i], k), 0);
      ASSERT_LE((found[i] - expected).norm(), 1e-4 * expected.norm() + 1e-9) << k << ", " << i;
    }
  }
}

TEST_P(OnBackend, ADenseClumpGetsTightBoxesHoweverFarItIs) {
  for (const float away : {0.0F, 1e2F, 1e4F}) {
    const float width = away > 0 ? 1.0F : 0.01F;
    Points points = random_points(60'000, 20);
    for (std::size_t i = 0; i < points.size(); i += 3)
      points[i] = points[i] * (width / 20) + Eigen::Vector3f(away, 0, 0);
    const PreparedCloud cloud = context().prepare(view(points), detail::every_point());
    auto& state = detail::ContextAccess::state(context());
    const auto leaves = state.run([&](detail::CallScope& call) {
      return call.engine().to_host(tree_of(call, state.readable(cloud, "the cloud")).leaves);
    });
    double widths = 0;
    for (const core::Leaf& leaf : leaves) {
      const auto [low, high] = std::minmax_element(leaf.y, leaf.y + 32);
      if (leaf.index[0] % 3 == 0) widths += std::min(*high - *low, 2 * width) / width;
    }
    EXPECT_LT(widths / (20'000.0 / 32), 0.5) << away;  // In no order, they would be 2 wide.
    expect_exact(context(), points, {points[0], points[1]}, 20);
  }
}

TEST_P(OnBackend, CovariancesInABallAreWeightedByDistance) {
  const Points points = sheet(0);
  CloudOptions ball;
  ball.covariance_radius = 1.5;
  ball.covariance_falloff = 0.5;
  ball.regularization = Regularization::None;
  const auto found = context().covariances(context().prepare(view(points), ball));
  for (std::size_t i = 0; i < points.size(); i += 37) {
    Candidates inside = brute_force(points, points[i], points.size());
    while (inside.back().first > 2.25F) inside.pop_back();
    ASSERT_TRUE(found[i].isApprox(weighted_covariance(points, inside, 0.5), 1e-4));
  }
}

TEST_P(OnBackend, TakesTheCallersCovariances) {
  const PreparedCloud cloud = context().prepare(view(random_points(30, 5)));
  std::vector<Eigen::Matrix3d> given(30, Eigen::Vector3d(1, 2, 3).asDiagonal());
  EXPECT_EQ(context().covariances(context().with_covariances(cloud, given)), given);
  EXPECT_NE(context().covariances(cloud), given);
  given[4](0, 0) = std::nan("");
  EXPECT_TRUE(refuses("finite", [&] { context().with_covariances(cloud, given); }));
  given.pop_back();
  EXPECT_TRUE(refuses("29 covariances", [&] { context().with_covariances(cloud, given); }));
}

TEST_P(OnBackend, NeighborsAgreeWithNanoflann) {
  if (!build_info().nanoflann) GTEST_SKIP() << "built without nanoflann";
  ContextOptions chosen;
  chosen.backend = Backend::Cpu;
  chosen.cpu_search = CpuSearch::Nanoflann;
  Context oracle = make_context(chosen);
  const Pair& pair = street_pair();
  const PreparedCloud ours = context().prepare(view(pair.target));
  const PreparedCloud theirs = oracle.prepare(view(pair.target));
  EXPECT_EQ(context().nearest(ours, view(pair.source), 20).squared_distances,
            oracle.nearest(theirs, view(pair.source), 20).squared_distances);
  EXPECT_TRUE(is_near(context().align(view(pair.target), view(pair.source)),
                      oracle.align(view(pair.target), view(pair.source)).T_target_source, 1e-3,
                      0.01));
}

}  // namespace
}  // namespace voxreg::test
