// Views, filters and downsampling.

#include <array>
#include <cstring>
#include <limits>
#include <map>

#include "library_fixture.hpp"

namespace voxreg::test {
namespace {

TEST_P(OnBackend, FiltersAndCountsWhatItSkips) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr float kInf = std::numeric_limits<float>::infinity();
  const Points points = {{0, 0, 0},  {3, 0, 0},     {kNan, 0, 0}, {0, -kInf, 0},
                         {0, 0, 50}, {1e30F, 0, 0}, {0, 4, 0}};
  for (const double downsample : {0.0, 0.25}) {
    const PreparedCloud cloud = context().prepare(view(points), {1.0, 10.0, downsample});
    const PointCounts counts = cloud.counts();
    EXPECT_EQ(std::tuple(counts.input, counts.non_finite, counts.filtered, counts.out_of_range,
                         counts.used),
              std::tuple(7U, 2U, 2U, 1U, 2U));
    EXPECT_EQ(context().input_indices(cloud), (std::vector<std::int32_t>{1, 6}));
    EXPECT_EQ(context().points(cloud).at(1), Eigen::Vector3d(0, 4, 0));
  }
}

TEST_P(OnBackend, DownsamplesToTheCentroidsThatStdMapFinds) {
  for (const std::size_t count : {1U, 513U, 150'000U}) {
    const Points points = random_points(count, 12);
    std::map<std::array<int, 3>, std::size_t> place_of;
    std::vector<Eigen::Vector4d> sums;
    for (const Eigen::Vector3f& point : points) {
      const Eigen::Array3i cell = (point.cast<double>() / 0.5).array().floor().cast<int>();
      const auto [entry, is_new] = place_of.insert({{cell.x(), cell.y(), cell.z()}, sums.size()});
      if (is_new) sums.emplace_back(Eigen::Vector4d::Zero());
      sums[entry->second] += Eigen::Vector4d(point.x(), point.y(), point.z(), 1);
    }
    CloudOptions half_metre;
    half_metre.downsample = 0.5;
    const auto centroids = context().points(context().prepare(view(points), half_metre));
    ASSERT_EQ(centroids.size(), sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      ASSERT_LT((centroids[i] - sums[i].head<3>() / sums[i].w()).norm(), 1e-6);
    }
  }
}

TEST_P(OnBackend, ReadsEveryHostLayoutAlike) {
  const Points points = random_points(1000, 50);
  const auto expected = context().points(context().prepare(view(points)));
  struct Layout {
    std::ptrdiff_t start, point_stride, component_stride;
  };
  for (const Layout layout : {Layout{4, 20, 4}, Layout{1, 22, 4}, Layout{0, 4, 4000},
                              Layout{0, 128, 4}, Layout{11'988, -12, 4}, Layout{8, 12, -4}}) {
    std::vector<char> bytes(128'000);
    char* first = bytes.data() + layout.start;
    for (std::ptrdiff_t i = 0; i < 3000; ++i) {
      std::memcpy(first + i / 3 * layout.point_stride + i % 3 * layout.component_stride,
                  &points[static_cast<std::size_t>(i / 3)][i % 3], sizeof(float));
    }
    const PointView strided{first, 1000, layout.point_stride, layout.component_stride};
    EXPECT_EQ(context().points(context().prepare(strided)), expected) << layout.point_stride;
  }
}

TEST_P(OnBackend, TransfersLargerThanTheStagingBufferArriveWhole) {
  const Points points = random_points(800'001, 50);
  const auto back = context().points(context().prepare(view(points)));
  ASSERT_EQ(back.size(), points.size());
  for (std::size_t i = 0; i < points.size(); ++i) ASSERT_EQ(back[i], points[i].cast<double>()) << i;
}

TEST_P(OnBackend, KeepsDoublesPreciseFarFromTheOrigin) {
  std::vector<Eigen::Vector3d> points;
  for (const Eigen::Vector3f& point : random_points(500, 50)) {
    points.emplace_back(point.cast<double>() + Eigen::Vector3d(388096, 3948996, 0));
  }
  const auto back = context().points(context().prepare(view(points)));
  ASSERT_EQ(back.size(), points.size());
  for (std::size_t i = 0; i < points.size(); ++i) ASSERT_LT((back[i] - points[i]).norm(), 1e-5);
}

TEST_P(OnBackend, SelectsByIndexAndRefusesBadIndices) {
  const Points points = random_points(10, 5);
  std::vector<std::int32_t> indices = {7, 2, 2};
  PointView selected = view(points);
  selected.indices = indices.data();
  selected.index_count = indices.size();
  const PreparedCloud cloud = context().prepare(selected);
  EXPECT_EQ(context().input_indices(cloud), indices);
  EXPECT_EQ(context().points(cloud).at(0), points[7].cast<double>());
  EXPECT_EQ(context().nearest(cloud, selected).indices, indices);
  EXPECT_EQ(context()
                .prepare({points.data(), 10, 12, 4, Scalar::Float32, Memory::Host, nullptr, 0})
                .size(),
            0U);
  for (const std::int32_t bad : {-1, 10}) {
    indices[1] = bad;
    EXPECT_TRUE(refuses("indices", [&] { context().prepare(selected); }));
    EXPECT_TRUE(refuses("indices", [&] { context().nearest(cloud, selected); }));
  }
}

TEST_P(OnBackend, RefusesViewsThatCannotBeRight) {
  const Points points = random_points(10, 5);
  const auto prepare = [&](const PointView& bad) {
    return [this, bad] { context().prepare(bad); };
  };
  EXPECT_TRUE(refuses("null", prepare({nullptr, 3})));
  EXPECT_TRUE(refuses("bytes", prepare({points.data(), 10, 3, 1})));
  EXPECT_TRUE(refuses("number of points", prepare({points.data(), std::size_t{1} << 40U})));
  EXPECT_TRUE(refuses("device memory", prepare(view(points[0].data(), 10, 3, Memory::Device))));
}

}  // namespace
}  // namespace voxreg::test
