// Euclidean clustering against a flood fill over all pairs.

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

Clusters flood_fill(const Points& points, const ClusterOptions& options) {
  const auto tolerance = static_cast<float>(options.tolerance);
  std::vector<std::vector<std::size_t>> groups;
  std::vector<bool> seen(points.size());
  for (std::size_t seed = 0; seed < points.size(); ++seed) {
    if (seen[seed] || !points[seed].allFinite()) continue;
    std::vector<std::size_t> group = {seed};
    seen[seed] = true;
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        if (seen[i] || !(squared_distance(points[i], points[group[next]]) < tolerance * tolerance))
          continue;
        seen[i] = true;
        group.push_back(i);
      }
    }
    if (group.size() >= options.min_size && group.size() <= options.max_size)
      groups.push_back(group);
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  Clusters clusters{std::vector<std::int32_t>(points.size(), -1), {}};
  for (const auto& group : groups) {
    for (const std::size_t i : group)
      clusters.labels[i] = static_cast<std::int32_t>(clusters.sizes.size());
    clusters.sizes.push_back(group.size());
  }
  return clusters;
}

TEST_P(OnBackend, ClustersEqualAFloodFillsFromSingletonsToOneGiant) {
  for (const std::size_t count : {1U, 33U, 2500U}) {
    Points points = random_points(count, 10);
    // Tight clumps, whose boxes are smaller than the tolerance, and some repeated points.
    for (std::size_t i = count / 2; i < count; ++i)
      points[i] =
          points[i % 9] + points[i] * (i % 4 == 0 ? 0.0F : 0.02F * static_cast<float>(i % 9));
    for (const ClusterOptions chosen : {ClusterOptions{1e-4}, {0.3}, {0.7, 3, 200}, {0.9}, {1e3}}) {
      const Clusters expected = flood_fill(points, chosen);
      const Clusters found = context().cluster(view(points), chosen);
      ASSERT_EQ(found.sizes, expected.sizes) << count << " points at " << chosen.tolerance;
      ASSERT_EQ(found.labels, expected.labels) << count << " points at " << chosen.tolerance;
    }
  }
}

TEST_P(OnBackend, ClusteringIsStrictAtExactlyTheTolerance) {
  // Two clumps of many leaves each, so that whole boxes are judged, and two lone points.
  for (const std::size_t copies : {1U, 2000U}) {
    for (const float gap : {0.5F, std::nextafter(0.5F, 0.0F)}) {
      Points points(copies, {0, 0, 0});
      points.insert(points.end(), copies, {0, gap, 0});
      EXPECT_EQ(context().cluster(view(points), {0.5}).sizes.size(), gap == 0.5F ? 2U : 1U);
    }
  }
}

TEST_P(OnBackend, ClusteringFollowsALongChainInAnyOrder) {
  Points chain(100'000);
  for (std::size_t i = 0; i < chain.size(); ++i)
    chain[i] = {static_cast<float>(i + (i >= 30'000 ? 1 : 0)), 0, 0};
  for (int order = 0; order < 3; ++order) {
    const Clusters clusters = context().cluster(view(chain), {1.5});
    ASSERT_EQ(clusters.sizes, (std::vector<std::size_t>{70'000, 30'000}));
    for (std::size_t i = 0; i < chain.size(); ++i)
      ASSERT_EQ(clusters.labels[i], chain[i].x() < 30'000 ? 1 : 0);
    order == 0 ? std::reverse(chain.begin(), chain.end())
               : std::shuffle(chain.begin(), chain.end(), std::mt19937(1));
  }
}

TEST_P(OnBackend, ClusteringNumbersManySingletonsInTheirOrder) {
  const Points points = random_points(60'000, 1000);  // More than the GPU's small sort takes.
  std::vector<std::int32_t> expected(points.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(context().cluster(view(points), {1e-3}).labels, expected);
  const Clusters none = context().cluster(view(points), {1e-3, 2});
  EXPECT_TRUE(none.sizes.empty());
  EXPECT_EQ(none.labels, std::vector<std::int32_t>(points.size(), -1));
}

TEST_P(OnBackend, ClusteringHasNoCapOnNeighbours) {
  const Points equal(300'000, {1, 2, 3});
  EXPECT_EQ(context().cluster(view(equal)).sizes, std::vector<std::size_t>{equal.size()});
  const Points dense = random_points(100'000, 2);
  EXPECT_EQ(context().cluster(view(dense), {1.0}).sizes, std::vector<std::size_t>{dense.size()});
}

TEST_P(OnBackend, ClusteringKeepsDenseClumpsApartFarFromTheRest) {
  Points points = random_points(60'000, 30);
  for (const float x : {10'000.0F, 10'001.51F}) {
    const Points clump = moved(random_points(20'000, 1), translation(x, 0, 0));
    points.insert(points.end(), clump.begin(), clump.end());
  }
  const Clusters found = context().cluster(view(points), {0.5, 20'000});
  EXPECT_EQ(found.sizes, std::vector<std::size_t>(2, 20'000));
  EXPECT_EQ(std::count(found.labels.end() - 20'000, found.labels.end(), 1), 20'000);
  EXPECT_EQ(context().cluster(view(points), {0.53, 20'000}).sizes,
            std::vector<std::size_t>{40'000});
}

TEST_P(OnBackend, ClusteringLabelsNoPointThatIsNotFiniteOrNotSelected) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Points points = {{9, 0, 0}, {nan, 0, 0}, {0, 0, 0}, {0.4F, 0, 0}, {0.8F, 0, 0}};
  EXPECT_EQ(context().cluster(view(points)).labels, (std::vector<std::int32_t>{1, -1, 0, 0, 0}));
  EXPECT_EQ(context().cluster(context().prepare(view(points))).labels,
            (std::vector<std::int32_t>{1, 0, 0, 0}));
  const std::vector<std::int32_t> indices = {4, 2};
  PointView selected = view(points);
  selected.indices = indices.data();
  selected.index_count = indices.size();
  EXPECT_EQ(context().cluster(selected).labels, (std::vector<std::int32_t>{-1, -1, 1, -1, 0}));
  EXPECT_EQ(context().cluster(view(Points(2, {nan, 0, 0}))).labels,
            std::vector<std::int32_t>(2, -1));
  EXPECT_TRUE(context().cluster(PreparedCloud()).labels.empty());
}

TEST_P(OnBackend, KeptClustersAreTheLabelledPoints) {
  const PreparedCloud cloud = context().prepare(view(street_pair().target));
  const ClusterOptions chosen{0.5, 20, 2000};
  const Clusters clusters = context().cluster(cloud, chosen);
  std::vector<std::int32_t> labelled;
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    if (clusters.labels[i] >= 0) labelled.push_back(static_cast<std::int32_t>(i));
  }
  const PreparedCloud kept = context().keep_clusters(cloud, chosen);
  EXPECT_GT(kept.counts().filtered, 0U);
  EXPECT_GT(kept.size(), 0U);
  EXPECT_EQ(context().input_indices(kept), labelled);
  EXPECT_EQ(context().cluster(kept, chosen).sizes, clusters.sizes);
}

}  // namespace
}  // namespace voxreg::test
