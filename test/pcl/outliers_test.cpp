// Both outlier filters against PCL's.

#include <voxreg/pcl/radius_outlier_removal.hpp>
#include <voxreg/pcl/statistical_outlier_removal.hpp>

#include "filter_fixture.hpp"

namespace voxreg::pcl_test {
namespace {

using IndexFilter = pcl::FilterIndices<Point>;
using Radius = RadiusOutlierRemoval<Point>;
using Statistical = StatisticalOutlierRemoval<Point>;
using PclRadius = pcl::RadiusOutlierRemoval<Point>;
using PclStatistical = pcl::StatisticalOutlierRemoval<Point>;

/// Unset for PCL's class.
using Side = std::optional<Backend>;

template <typename Ours, typename Pcls>
pcl::shared_ptr<Pcls> filter_on(Side side) {
  if (!side) return pcl::shared_ptr<Pcls>(new Pcls(true));
  const typename Ours::Ptr ours(new Ours(true));
  ours->setBackend(*side);
  return ours;
}

IndexFilter::Ptr by_radius(Side side, double radius = 0.5, int neighbors = 4) {
  const auto filter = filter_on<Radius, PclRadius>(side);
  filter->setRadiusSearch(radius);
  filter->setMinNeighborsInRadius(neighbors);
  return filter;
}

IndexFilter::Ptr by_statistics(Side side, int neighbors = 8, double deviations = 0.5) {
  const auto filter = filter_on<Statistical, PclStatistical>(side);
  filter->setMeanK(neighbors);
  filter->setStddevMulThresh(deviations);
  return filter;
}

pcl::Indices kept_by(const IndexFilter::Ptr& filter, const Cloud::ConstPtr& cloud) {
  filter->setInputCloud(cloud);
  pcl::Indices kept;
  filter->filter(kept);
  return kept;
}

void expect_same_points(const Cloud& ours, const Cloud& pcls) {
  expect_same_frame(ours, pcls);
  ASSERT_EQ(ours.size(), pcls.size());
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (std::size_t i = 0; i < ours.size(); ++i) {
    ASSERT_TRUE(same(ours[i].x, pcls[i].x) && same(ours[i].y, pcls[i].y) &&
                same(ours[i].z, pcls[i].z) && ours[i].intensity == pcls[i].intensity)
        << i;
  }
}

void expect_pcls_filter(const IndexFilter::Ptr& ours, const IndexFilter::Ptr& pcls,
                        const Cloud::ConstPtr& cloud) {
  const pcl::Indices expected = kept_by(pcls, cloud);
  EXPECT_FALSE(expected.empty() || pcls->getRemovedIndices()->empty());
  EXPECT_EQ(kept_by(ours, cloud), expected);
  EXPECT_EQ(*ours->getRemovedIndices(), *pcls->getRemovedIndices());
  Cloud pcl_output;
  pcls->filter(pcl_output);
  const Cloud::Ptr in_place(new Cloud(*cloud));
  ours->setInputCloud(in_place);
  ours->filter(*in_place);
  expect_same_points(*in_place, pcl_output);
}

using Outliers = Adapter;

TEST_P(Outliers, EverySetterGivesPclsPoints) {
  const Cloud::Ptr cloud = stamped_scan();
  const std::function<void(IndexFilter&)> settings[] = {
      [](IndexFilter& /*filter*/) {}, [](IndexFilter& filter) { filter.setNegative(true); },
      [](IndexFilter& filter) { filter.setKeepOrganized(true); },
      [&](IndexFilter& filter) { filter.setIndices(drawn_indices(*cloud)); },
      [&](IndexFilter& filter) {
        filter.setIndices(drawn_indices(*cloud));
        filter.setNegative(true);
        filter.setKeepOrganized(true);
        filter.setUserFilterValue(-7.0F);
      }};
  for (const auto& configure : settings) {
    SCOPED_TRACE(&configure - settings);
    for (const auto& [ours, pcls] : {std::pair(by_radius(GetParam()), by_radius({})),
                                     std::pair(by_statistics(GetParam()), by_statistics({}))}) {
      configure(*ours);
      configure(*pcls);
      expect_pcls_filter(ours, pcls, cloud);
    }
  }
}

TEST_P(Outliers, NonFinitePointsGoWherePclPutsThem) {
  const Cloud::Ptr cloud = scan_with_holes();
  const pcl::IndicesPtr finite(new pcl::Indices);
  pcl::removeNaNFromPointCloud(*cloud, *finite);
  const Cloud::Ptr wrongly_dense(new Cloud(*cloud));
  wrongly_dense->is_dense = true;
  for (const bool negative : {false, true}) {
    const IndexFilter::Ptr filters[] = {by_statistics(GetParam()), by_statistics({}),
                                        by_radius(GetParam()), by_radius({})};
    for (const IndexFilter::Ptr& filter : filters) filter->setNegative(negative);
    expect_pcls_filter(filters[0], filters[1], cloud);
    EXPECT_EQ(kept_by(filters[0], wrongly_dense), kept_by(filters[1], cloud));

    filters[3]->setIndices(finite);  // Before 1.14, PCL's radius filter cannot take the others.
    const pcl::Indices expected = kept_by(filters[3], cloud);
    EXPECT_EQ(kept_by(filters[2], cloud), expected);
    EXPECT_EQ(kept_by(filters[2], wrongly_dense), expected);
    EXPECT_EQ(filters[2]->getRemovedIndices()->size(), cloud->size() - expected.size());
  }
}

TEST_P(Outliers, TheRadiusItselfCountsOnlyInADenseCloud) {
  for (const double radius : {0.5, 0.1, 0.3, double{0.3F}}) {
    const auto exact = static_cast<float>(radius);
    std::vector<Eigen::Vector3f> pairs;
    for (const float gap : {std::nextafter(exact, 0.0F), exact, std::nextafter(exact, 1.0F)}) {
      const auto y = static_cast<float>(pairs.size());
      pairs.insert(pairs.end(), {{0, y, 0}, {gap, y, 0}});
    }
    const Cloud::Ptr cloud = cloud_of(pairs);
    for (const bool dense : {true, false}) {
      cloud->is_dense = dense;
      const pcl::Indices kept = kept_by(by_radius(GetParam(), radius, 1), cloud);
      EXPECT_EQ(kept, kept_by(by_radius({}, radius, 1), cloud)) << radius << ' ' << dense;
      if (radius == 0.5) {
        EXPECT_EQ(kept.size(), dense ? 4U : 2U);
      }
    }
  }
}

TEST_P(Outliers, AnOrganizedCloudKeepsItsShapeOnRequest) {
  const Cloud::Ptr cloud = cloud_of({{0, 0, 0}, {0.1F, 0, 0}, {9, 0, 0}, {0, 0.1F, 0}});
  cloud->width = cloud->height = 2;
  const auto filter = make<Radius>();
  filter->setRadiusSearch(0.5);
  filter->setInputCloud(cloud);
  Cloud output;
  filter->filter(output);
  EXPECT_EQ(std::pair(output.width, output.height), std::pair(3U, 1U));
  EXPECT_TRUE(filter->getRemovedIndices()->empty());
  filter->setKeepOrganized(true);
  filter->filter(output);
  EXPECT_TRUE(std::isnan(output.at(0, 1).x));
  EXPECT_EQ(output.at(1, 1).y, 0.1F);
  EXPECT_FALSE(output.is_dense);
}

TEST_P(Outliers, EmptyInputAndBadSettings) {
  const Cloud::Ptr cloud = scan(0);
  for (const IndexFilter::Ptr& filter : {by_radius(GetParam()), by_statistics(GetParam())}) {
    EXPECT_FALSE(kept_by(filter, cloud).empty());
    EXPECT_TRUE(kept_by(filter, cloud_of({})).empty());
    EXPECT_TRUE(filter->getRemovedIndices()->empty());
    filter->setIndices(pcl::IndicesPtr(new pcl::Indices));
    EXPECT_TRUE(kept_by(filter, cloud).empty());
    filter->setIndices(pcl::IndicesPtr(new pcl::Indices{3, -2}));
    EXPECT_TRUE(refuses("index -2", [&] { kept_by(filter, cloud); }));
  }
  EXPECT_EQ(kept_by(by_radius(GetParam(), 0.01, 0), cloud).size(), cloud->size());
  EXPECT_TRUE(refuses("neighbors", [&] { kept_by(by_statistics(GetParam(), 0), cloud); }));
  cloud->is_dense = false;
  for (const double radius : {0.0, -1.0, double{kNan}}) {
    EXPECT_TRUE(refuses("radius", [&] { kept_by(by_radius(GetParam(), radius), cloud); }));
  }
}

using RealOutliers = OnRealData;

TEST_P(RealOutliers, KittiScansKeepPclsPoints) {
  for (const std::string& name : kKittiScans) {
    const Cloud::Ptr cloud = load(name);
    EXPECT_TRUE(kept_by(by_radius(GetParam(), 0.5, 20), cloud) ==
                remembered(name, [&] { return kept_by(by_radius({}, 0.5, 20), cloud); }))
        << name;
    EXPECT_TRUE(kept_by(by_statistics(GetParam(), 20, 1.0), cloud) ==
                remembered(name, [&] { return kept_by(by_statistics({}, 20, 1.0), cloud); }))
        << name;
  }
}

VOXREG_ON_BOTH_BACKENDS(Outliers);
VOXREG_ON_BOTH_BACKENDS(RealOutliers);

}  // namespace
}  // namespace voxreg::pcl_test
