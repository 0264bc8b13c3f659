// The voxel grid, outlier removal and normals against brute force in double.

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <map>

#include <Eigen/Eigenvalues>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

using Indices = std::vector<std::int32_t>;

/// The squared distance and index of each of `points`, nearest to `query` first.
std::vector<std::pair<float, std::size_t>> by_distance(const Points& points,
                                                       const Eigen::Vector3f& query) {
  std::vector<std::pair<float, std::size_t>> ranked(points.size());
  for (std::size_t i = 0; i < points.size(); ++i)
    ranked[i] = {squared_distance(points[i], query), i};
  std::sort(ranked.begin(), ranked.end());
  return ranked;
}

PointView with_attributes(PointView points, const float* values, int count, std::ptrdiff_t stride) {
  points.attributes = values;
  points.attribute_count = count;
  points.attribute_stride = stride;
  return points;
}

TEST_P(OnBackend, TheVoxelGridAveragesPointsAndAttributesAsStdMapDoes) {
  // On multiples of 0.05, as files often hold them, many points lie on a cell's face.
  Points points = random_points(20'000, 4);
  std::vector<float> values;
  for (Eigen::Vector3f& point : points) {
    values.insert(values.end(), {point.x() * 1e-20F, 255.0F, 1.7e9F + point.y() * 1e6F});
    point = (point * 20).array().round() / 20;
  }
  const VoxelGridOptions chosen{{0.1, 0.3, 0.7}, 3};
  struct Cell {
    std::int32_t first;
    double count;
    Vector6 sum;
  };
  std::map<std::array<int, 3>, std::size_t> place_of;
  std::vector<Cell> cells;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Eigen::Array3f scaled =
        points[i].array() * (1.0F / chosen.leaf_size.cast<float>().array());
    const Eigen::Array3i key = scaled.floor().cast<int>();
    const auto [entry, is_new] = place_of.insert({{key.x(), key.y(), key.z()}, cells.size()});
    if (is_new) cells.push_back({static_cast<std::int32_t>(i), 0, Vector6::Zero()});
    cells[entry->second].count += 1;
    cells[entry->second].sum.head<3>() += points[i].cast<double>();
    cells[entry->second].sum.tail<3>() += Eigen::Vector3f(&values[3 * i]).cast<double>();
  }
  const auto sparse = [](const Cell& cell) { return cell.count < 3; };
  cells.erase(std::remove_if(cells.begin(), cells.end(), sparse), cells.end());

  const PreparedCloud grid = context().voxel_grid(
      context().prepare(with_attributes(view(points), values.data(), 3, 12)), chosen);
  ASSERT_EQ(grid.size(), cells.size());
  EXPECT_EQ(grid.counts().filtered, place_of.size() - cells.size());
  const auto centroids = context().points(grid);
  const std::vector<float> means = context().attributes(grid);
  const Indices firsts = context().input_indices(grid);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Vector6 mean = cells[i].sum / cells[i].count;
    ASSERT_EQ(firsts[i], cells[i].first);
    ASSERT_LT((centroids[i] - mean.head<3>()).norm(), 1e-6);
    ASSERT_NEAR(means[3 * i], mean[3], 1e-26);
    ASSERT_EQ(means[3 * i + 1], 255.0F);
    ASSERT_NEAR(means[3 * i + 2], mean[5], 128);
  }
}

TEST_P(OnBackend, TheVoxelGridIsWhatPrepareDownsamplesWith) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  std::vector<Eigen::Vector4f> scan(1, {nan, 0, 0, 0});
  for (const Eigen::Vector3f& p : street_pair().target)
    scan.emplace_back(p.x(), p.y(), p.z(), p.z());
  const PointView records = with_attributes(view(scan), &scan[0].w(), 1, 16);
  const PreparedCloud at_once = context().prepare(records, {0, 1e9, 0.3});
  const PreparedCloud later =
      context().voxel_grid(context().prepare(records), {Eigen::Vector3d::Constant(0.3)});
  EXPECT_EQ(context().points(later), context().points(at_once));
  EXPECT_EQ(context().input_indices(later), context().input_indices(at_once));
  EXPECT_EQ(context().attributes(later), context().attributes(at_once));
  EXPECT_NEAR(context().attributes(later).back(), context().points(later).back().z(), 1e-5);
}

TEST_P(OnBackend, TheVoxelGridSpansMoreCellsThanThirtyTwoBitsCanNumber) {
  const std::vector<Eigen::Vector3d> points = {{388'000.001, 3'948'000.001, 0.001},
                                               {388'000.003, 3'948'000.003, 0.003},
                                               {389'000, 3'949'000, 1000},
                                               {387'000, 3'947'000, -1000},
                                               {9e9, 0, 0}};
  const std::vector<float> values = {1, 2, std::numeric_limits<float>::infinity(), 4, 5};
  const PreparedCloud grid =
      context().voxel_grid(context().prepare(with_attributes(view(points), values.data(), 1, 4)),
                           {Eigen::Vector3d::Constant(0.01)});
  ASSERT_EQ(context().input_indices(grid), (Indices{0, 2, 3}));
  EXPECT_EQ(grid.counts().out_of_range, 1U);
  EXPECT_LT((context().points(grid)[0] - (points[0] + points[1]) / 2).norm(), 1e-4);
  const std::vector<float> means = context().attributes(grid);
  EXPECT_EQ(means[0], 1.5F);
  EXPECT_TRUE(std::isnan(means[1]));
}

TEST_P(OnBackend, TheVoxelGridStaysPreciseInColumns) {
  const PreparedCloud cloud = context().prepare(view(Points{{0, 0, 1.2345F}, {0, 0, 3.2345F}}));
  EXPECT_NEAR(context().points(context().voxel_grid(cloud, {{1, 1, 1e9}})).at(0).z(), 2.2345, 1e-6);
}

TEST_P(OnBackend, AttributesFollowTheirPointsFromEveryLayout) {
  const Points points = random_points(500, 5);
  // Records of an attribute pair, a point, and another pair.
  std::vector<float> records;
  for (const Eigen::Vector3f& p : points)
    records.insert(records.end(), {p.x(), p.y(), p.x(), p.y(), p.z(), p.x(), p.y()});
  for (const std::size_t start : {0U, 2U, 5U}) {
    const PreparedCloud kept = context().remove_radius_outliers(
        context().prepare(with_attributes(view(&records[2], 500, 7), &records[start], 2, 28)));
    ASSERT_EQ(kept.attribute_count(), 2);
    ASSERT_LT(kept.size(), points.size());
    std::vector<float> expected;
    for (const std::int32_t i : context().input_indices(kept))
      expected.insert(expected.end(), points[static_cast<std::size_t>(i)].data(),
                      points[static_cast<std::size_t>(i)].data() + 2);
    EXPECT_EQ(context().attributes(kept), expected);
  }
}

TEST_P(OnBackend, OutlierRemovalKeepsWhatBruteForceKeeps) {
  const Points points = random_points(1100, 6);
  const PreparedCloud whole = context().prepare(view(points));
  for (const std::size_t count : {1100U, 300U}) {
    const PreparedCloud part = context().prepare(view(points[0].data(), count));
    const PreparedCloud* surface = count == points.size() ? nullptr : &whole;
    for (const int k : {1, 20, 70}) {
      const double radius = std::cbrt(0.05 * k);
      Indices crowded;
      Eigen::ArrayXd spacings = Eigen::ArrayXd::Zero(static_cast<Eigen::Index>(count));
      for (std::int32_t i = 0; i < spacings.size(); ++i) {
        const auto ranked = by_distance(points, points[static_cast<std::size_t>(i)]);
        if (ranked[static_cast<std::size_t>(k)].first <= radius * radius) crowded.push_back(i);
        for (std::size_t j = 1; j <= static_cast<std::size_t>(k); ++j)
          spacings[i] += std::sqrt(double{ranked[j].first}) / k;
      }
      const double deviation =
          std::sqrt((spacings - spacings.mean()).square().sum() / static_cast<double>(count - 1));
      Indices usual;
      for (std::int32_t i = 0; i < spacings.size(); ++i) {
        if (spacings[i] <= spacings.mean() + 0.8 * deviation) usual.push_back(i);
      }
      ASSERT_GT(crowded.size(), 0U);
      ASSERT_LT(std::max(crowded.size(), usual.size()), count);
      EXPECT_EQ(
          context().input_indices(context().remove_radius_outliers(part, {radius, k}, surface)),
          crowded);
      EXPECT_EQ(
          context().input_indices(context().remove_statistical_outliers(part, {k, 0.8}, surface)),
          usual);
    }
  }
}

TEST_P(OnBackend, OutlierRemovalCopesWithFewAndRepeatedPoints) {
  const PreparedCloud pair = context().prepare(view(Points{{0, 0, 0}, {0.5F, 0, 0}}));
  EXPECT_EQ(context().remove_radius_outliers(pair, {0.5, 1}).size(), 2U);
  EXPECT_EQ(context().remove_radius_outliers(pair, {0.49999999, 1}).size(), 0U);
  EXPECT_EQ(context().remove_radius_outliers(pair, {0.5, 2}).size(), 0U);
  EXPECT_EQ(context().remove_radius_outliers(pair, {0.1, 0}).size(), 2U);
  EXPECT_EQ(context().remove_statistical_outliers(pair).size(), 2U);
  for (const std::size_t count : {0U, 1U, 50'000U}) {
    const PreparedCloud equal = context().prepare(view(Points(count, {1, 2, 3})));
    EXPECT_EQ(context().remove_statistical_outliers(equal).size(), count);
    EXPECT_EQ(context().remove_radius_outliers(equal).size(), count == 1 ? 0U : count);
    EXPECT_EQ(context().normals(context().estimate_normals(equal)).size(), count);
  }
}

TEST_P(OnBackend, NormalsEqualEigensAndFaceTheViewpoint) {
  Points points = random_points(700, 6);
  for (Eigen::Vector3f& p : points) p = {p.x() + 1000, p.y(), std::sin(p.x()) + 0.005F * p.z()};
  const Points others = {points[5] + Eigen::Vector3f(0.1F, 0, 0), {900, 0, 0}};
  const PreparedCloud surface = context().prepare(view(points));
  const Eigen::Vector3d viewpoint(1000, 0, -50);
  for (const NormalOptions& chosen :
       {NormalOptions{20, 0, viewpoint}, {40, 0, viewpoint}, {20, 0.3, viewpoint}}) {
    for (const Points* queries : {static_cast<const Points*>(&points), &others}) {
      const std::vector<Normal> normals = context().normals(context().estimate_normals(
          context().prepare(view(*queries)), chosen, queries == &points ? nullptr : &surface));
      ASSERT_EQ(normals.size(), queries->size());
      for (std::size_t i = 0; i < normals.size(); ++i) {
        Eigen::Matrix3Xd near(3, 0);
        for (const auto& [distance, j] : by_distance(points, (*queries)[i])) {
          if (chosen.radius > 0 ? distance >= 0.09F : near.cols() == chosen.neighbors) break;
          near.conservativeResize(3, near.cols() + 1);
          near.rightCols<1>() = points[j].cast<double>();
        }
        ASSERT_EQ(normals[i].direction.hasNaN(), near.cols() < 3) << i;
        if (near.cols() < 3) continue;
        near.colwise() -= near.rowwise().mean().eval();
        const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(near * near.transpose());
        const Eigen::Vector3d shares = solver.eigenvalues() / solver.eigenvalues().sum();
        const Eigen::Vector3d found = normals[i].direction.cast<double>();
        // A query 100 m from its neighbours sees them through floats of that size.
        const double slack = i == 1 && queries == &others ? 0.05 : 1e-4;
        ASSERT_NEAR(normals[i].curvature, shares[0], slack) << i;
        ASSERT_NEAR(found.norm(), 1, 1e-5);
        ASSERT_LT(found.cross(solver.eigenvectors().col(0)).norm() * (shares[1] - shares[0]),
                  slack);
        ASSERT_GE(found.dot(viewpoint - (*queries)[i].cast<double>()), 0);
      }
    }
  }
}

TEST_P(OnSolver, FilteredCloudsFeedRegistration) {
  const auto filtered = [&](const Points& scan) {
    const PreparedCloud sparse = context().voxel_grid(context().prepare(view(scan)));
    return context().remove_statistical_outliers(context().estimate_normals(sparse, {12}));
  };
  const PreparedCloud target = filtered(street_pair().target);
  const PreparedCloud source = filtered(street_pair().source);
  const std::vector<Normal> normals = context().normals(target);
  const std::vector<Eigen::Matrix3d> covariances = context().covariances(target);
  ASSERT_EQ(normals.size(), covariances.size());
  for (std::size_t i = 0; i < normals.size(); ++i) {
    const Eigen::Vector3d normal = normals[i].direction.cast<double>();
    ASSERT_NEAR(normal.dot(covariances[i] * normal), 1e-3, 1e-5);
  }
  for (const Method method : {Method::Vgicp, Method::Gicp}) {
    EXPECT_TRUE(is_near(context().align(target, source, Pose::Identity(), options(method)),
                        street_pair().T_target_source, 0.05, 0.3));
  }
}

TEST_P(OnBackend, WhatAFilterLeavesRegistersAsIfPreparedAfresh) {
  // Most of the points are scattered far away, and would hold the pivot there.
  Points points =
      moved(random_points(3 * street_pair().source.size(), 3000), translation(5000, 0, 0));
  points.insert(points.end(), street_pair().source.begin(), street_pair().source.end());
  const PreparedCloud kept =
      context().remove_radius_outliers(context().prepare(view(points)), {1, 3});
  Points same;
  for (const Eigen::Vector3d& point : context().points(kept))
    same.emplace_back(point.cast<float>());
  const PreparedCloud target = context().prepare(view(street_pair().target));
  const Result result = context().align(target, kept);
  EXPECT_TRUE(result.converged());
  EXPECT_EQ(result.T_target_source.matrix(),
            context().align(target, context().prepare(view(same))).T_target_source.matrix());
}

TEST_P(OnBackend, FiltersRefuseBadArgumentsByName) {
  const Points points = random_points(10, 1);
  const PreparedCloud cloud = context().prepare(view(points));
  const PreparedCloud nothing;
  for (const double bad : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_TRUE(refuses("leaf_size", [&] { context().voxel_grid(cloud, {{1, bad, 1}}); }));
    EXPECT_TRUE(refuses("radius", [&] { context().remove_radius_outliers(cloud, {bad}); }));
    EXPECT_TRUE(refuses("tolerance", [&] { context().cluster(cloud, {bad}); }));
  }
  EXPECT_TRUE(refuses("max_size", [&] { context().keep_clusters(cloud, {1, 5, 4}); }));
  EXPECT_TRUE(refuses("neighbors", [&] { context().remove_statistical_outliers(cloud, {0}); }));
  EXPECT_TRUE(refuses("neighbors", [&] { context().estimate_normals(cloud, {2}); }));
  EXPECT_TRUE(refuses("surface", [&] { context().estimate_normals(cloud, {}, &nothing); }));
  EXPECT_TRUE(refuses("estimate_normals", [&] { context().normals(cloud); }));
  const auto prepare = [&](const float* values, int count, std::ptrdiff_t stride) {
    return [&, values, count, stride] {
      context().prepare(with_attributes(view(points), values, count, stride));
    };
  };
  EXPECT_TRUE(refuses("no attributes", prepare(nullptr, 1, 4)));
  EXPECT_TRUE(refuses("no attribute count", prepare(points[0].data(), 0, 4)));
  EXPECT_TRUE(refuses("attribute_stride", prepare(points[0].data(), 2, 4)));
  EXPECT_TRUE(refuses("stride must equal", prepare(points[0].data() + 2, 1, 4)));
  EXPECT_EQ(context().build_map(context().voxel_grid(nothing)).size(), 0U);
}

}  // namespace
}  // namespace voxreg::test
