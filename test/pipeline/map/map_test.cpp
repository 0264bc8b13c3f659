// Voxel maps against std::map and Eigen in double.

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include <Eigen/Eigenvalues>

#include "core/spatial/hash_table.hpp"
#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

using Cell = std::array<std::int64_t, 3>;
using Members = std::vector<std::size_t>;

std::map<Cell, Members> group(const std::vector<Eigen::Vector3d>& points,
                              const MapOptions& options) {
  std::map<Cell, Members> cells;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto cell = (points[i].array() / options.resolution - options.phase)
                          .floor()
                          .cast<std::int64_t>()
                          .eval();
    cells[{cell.x(), cell.y(), cell.z()}].push_back(i);
  }
  return cells;
}

Voxel expected_voxel(const Members& members, const std::vector<Eigen::Vector3d>& points,
                     const std::vector<Eigen::Matrix3d>& covariances, const Options& options) {
  const auto n = static_cast<double>(members.size());
  Voxel voxel{{0, 0, 0}, members.size(), true, Eigen::Vector3d::Zero(), Eigen::Matrix3d::Zero()};
  if (options.map.accumulation == Accumulation::Multiplicative) {
    for (const std::size_t i : members) {
      voxel.covariance += covariances[i].inverse();
      voxel.mean += covariances[i].inverse() * points[i];
    }
    voxel.covariance = voxel.covariance.inverse().eval();
    voxel.mean = voxel.covariance * voxel.mean;
    return voxel;
  }
  for (const std::size_t i : members) voxel.mean += points[i] / n;
  if (options.method == Method::Vgicp) {
    for (const std::size_t i : members) voxel.covariance += covariances[i] / n;
    return voxel;
  }
  const bool as_pcl = options.method == Method::Ndt;
  Eigen::Matrix3d scatter = Eigen::Matrix3d::Identity() * options.map.scatter_prior;
  for (const std::size_t i : members)
    scatter += (points[i] - voxel.mean) * (points[i] - voxel.mean).transpose();
  voxel.usable = n >= (as_pcl ? 6 : 7);
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(scatter /
                                                              (as_pcl ? std::max(n - 1, 1.0) : n));
  const Eigen::Vector3d values = solver.eigenvalues().cwiseMax(
      as_pcl ? 0.01 * solver.eigenvalues()[2] : 1e-3 * std::pow(options.map.resolution, 2));
  voxel.covariance =
      solver.eigenvectors() * values.asDiagonal() * solver.eigenvectors().transpose();
  return voxel;
}

void expect_right_map(Context& context, const Points& input, const Options& options) {
  const PreparedCloud cloud = context.prepare(view(input), options.cloud);
  const auto points = context.points(cloud);
  const auto covariances = context.covariances(cloud);
  const std::vector<Voxel> voxels = context.voxels(context.build_map(cloud, options));
  const auto cells = group(points, options.map);
  ASSERT_EQ(voxels.size(), cells.size());
  const double tolerance = options.map.accumulation == Accumulation::Additive ? 1e-5 : 2e-3;
  auto voxel = voxels.begin();
  for (const auto& [cell, members] : cells) {
    const Voxel expected = expected_voxel(members, points, covariances, options);
    ASSERT_EQ((Cell{voxel->cell.x(), voxel->cell.y(), voxel->cell.z()}), cell);
    ASSERT_EQ(voxel->points, expected.points);
    ASSERT_EQ(voxel->usable, expected.usable);
    ASSERT_LT((voxel->mean - expected.mean).norm(), tolerance);
    ASSERT_TRUE(voxel->covariance.allFinite());
    ASSERT_TRUE(!expected.usable ||
                voxel->covariance.isApprox(expected.covariance, 10 * tolerance));
    ++voxel;
  }
}

TEST_P(OnBackend, VoxelsMatchTheOracleForEachMethod) {
  for (const Method method : kVoxelMethods) {
    SCOPED_TRACE(to_string(method));
    Options chosen = options(method);
    expect_right_map(context(), street_pair().target, chosen);
    chosen.map.resolution = 0.5;
    chosen.map.phase = 0.5;
    chosen.map.scatter_prior = method == Method::Ndt ? 1.0 : 0.0;
    expect_right_map(context(), moved(street_pair().target, translation(1000, -1000, 0)), chosen);
  }
}

TEST_P(OnBackend, VoxelsHoldProductsAndLargeCovariances) {
  Options product = options();
  product.map.accumulation = Accumulation::Multiplicative;
  expect_right_map(context(), street_pair().target, product);
  Options large = options();
  large.cloud.regularization = Regularization::Frobenius;
  large.map.resolution = 0.25;
  expect_right_map(context(), street_pair().target, large);
}

TEST_P(OnBackend, MapHoldsVoxelZeroAndTheCornersOfItsRange) {
  constexpr float kLow = -core::kCellReach + 0.5F;
  constexpr float kHigh = core::kCellReach - 0.5F;
  Points points(100, {0.1F, 0.1F, 0.1F});
  points.insert(points.end(), {{1, 1, 1}, {-1, -1, -1}, {0, 0, 0}});
  for (int corner = 0; corner < 8; ++corner) {
    points.emplace_back(corner % 2 == 0 ? kLow : kHigh, corner % 4 < 2 ? kLow : kHigh,
                        corner < 4 ? kLow : kHigh);
  }
  expect_right_map(context(), points, options());

  // Looking around the corner cells reaches past the range.
  Options around = options();
  around.solver.neighbors = Neighbors::Direct27;
  const PreparedCloud cloud = context().prepare(view(points));
  const PreparedCloud probe = context().prepare(view(random_points(20, 0.5F)));
  for (const Eigen::Vector3f& place : {points[0], points[103], points[106], points.back()}) {
    EXPECT_EQ(context()
                  .linearize(cloud, probe, translation(place.x(), place.y(), place.z()), around)
                  .inliers,
              probe.size());
  }

  points.emplace_back(kHigh + 1, 0, 0);
  const VoxelMap map = context().build_map(context().prepare(view(points)), options());
  EXPECT_EQ(map.size(), 11U);
  EXPECT_EQ(map.counts().out_of_range, 1U);
}

TEST_P(OnBackend, MapKeepsEveryPointWhenKeysCollide) {
  Points points(600, {0.5F, 0.5F, 0.5F});  // A majority, so that keys count from cell (0, 0, 0).
  constexpr std::uint32_t kSlots = 4096;   // No table here is larger.
  for (int i = 1; points.size() < 800; ++i) {
    const core::Vec3i cell{i % 1000, i / 1000, 0};
    if (core::HashTable::hash(core::key_of(cell)) % kSlots != kSlots - 1) continue;
    points.emplace_back(Eigen::Vector3i(cell.x, cell.y, cell.z).cast<float>().array() + 0.5F);
  }
  expect_right_map(context(), points, options());
  const PreparedCloud colliding = context().prepare(view(points[600].data(), 200));
  EXPECT_EQ(
      context().linearize(context().prepare(view(points)), colliding, Pose::Identity()).inliers,
      200U);
}

TEST_P(OnBackend, MapCountsEveryVoxelAroundPowersOfTwo) {
  for (const int power : {8, 1 << 10, 1 << 16}) {
    for (const int count : {power - 1, power, power + 1}) {
      Points points;
      for (int i = 0; i < count; ++i)
        points.emplace_back(Eigen::Vector3i(i % 64, i / 64 % 64, i / 4096).cast<float>());
      const auto voxels = context().voxels(
          context().build_map(context().prepare(view(points)), options(Method::Ndt)));
      EXPECT_EQ(voxels.size(), points.size());
      EXPECT_TRUE(
          std::all_of(voxels.begin(), voxels.end(), [](const Voxel& v) { return v.points == 1; }));
    }
  }
}

TEST_P(OnBackend, MapDoesNotDependOnTheOrderOfItsPoints) {
  Points points = street_pair().target;
  const auto build = [&] {
    return context().voxels(
        context().build_map(context().prepare(view(points)), options(Method::Ndt)));
  };
  const std::vector<Voxel> before = build();
  std::reverse(points.begin(), points.end());
  EXPECT_TRUE(are_equal(build(), before));
}

}  // namespace
}  // namespace voxreg::test
