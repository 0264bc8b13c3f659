// voxreg::EuclideanClusterExtraction against PCL's.

#include <pcl/filters/filter_indices.h>
#include <pcl/search/kdtree.h>
#include <pcl/segmentation/extract_clusters.h>
#include <pcl/segmentation/impl/extract_clusters.hpp>

#include <voxreg/pcl/extract_clusters.hpp>

#include "filter_fixture.hpp"

namespace voxreg::pcl_test {
namespace {

using Extraction = EuclideanClusterExtraction<Point>;
using Partition = std::vector<pcl::Indices>;

struct Request {
  Cloud::ConstPtr cloud;
  double tolerance = 0.5;
  pcl::IndicesPtr indices = nullptr;
  int min_size = 1;
  int max_size = std::numeric_limits<int>::max();
};

template <typename Class>
Partition partition_by(Class& extraction, const Request& request) {
  extraction.setInputCloud(request.cloud);
  if (request.indices) extraction.setIndices(request.indices);
  extraction.setClusterTolerance(request.tolerance);
  extraction.setMinClusterSize(request.min_size);
  extraction.setMaxClusterSize(request.max_size);
  std::vector<pcl::PointIndices> clusters;
  extraction.extract(clusters);
  Partition partition;
  for (const pcl::PointIndices& cluster : clusters) {
    EXPECT_EQ(cluster.header, request.cloud->header);
    partition.push_back(cluster.indices);
  }
  return partition;
}

Partition our_partition(Backend backend, const Request& request) {
  Extraction extraction;
  extraction.setBackend(backend);
  return partition_by(extraction, request);
}

/// PCL leaves the order of equal sizes open, so this puts them in the documented one.
Partition pcl_partition(const Request& request) {
  pcl::EuclideanClusterExtraction<Point> extraction;
  Partition partition = partition_by(extraction, request);
  std::sort(partition.begin(), partition.end(), [](const auto& a, const auto& b) {
    return a.size() != b.size() ? a.size() > b.size() : a.front() < b.front();
  });
  return partition;
}

/// Returns the number of clusters.
std::size_t expect_pcls_partition(Backend backend, const Request& request) {
  const Partition ours = our_partition(backend, request);
  EXPECT_TRUE(ours == pcl_partition(request)) << "at " << request.tolerance;
  return ours.size();
}

pcl::IndicesPtr finite_indices(Cloud cloud) {
  pcl::IndicesPtr indices(new pcl::Indices);
  cloud.is_dense = false;
  pcl::removeNaNFromPointCloud(cloud, *indices);
  return indices;
}

using Clustering = Adapter;

TEST_P(Clustering, EverySetterGivesPclsPartition) {
  const Cloud::Ptr cloud = stamped_scan();
  for (const pcl::IndicesPtr& indices : {pcl::IndicesPtr(), drawn_indices(*cloud)}) {
    for (const double tolerance : {0.1, 0.5, 1.3}) {
      EXPECT_GT(expect_pcls_partition(GetParam(), {cloud, tolerance, indices}), 10U);
    }
    EXPECT_GT(expect_pcls_partition(GetParam(), {cloud, 0.5, indices, 3, 40}), 10U);
    EXPECT_GT(expect_pcls_partition(GetParam(), {cloud, 0.5, indices, 0, 1}), 10U);
  }
}

TEST_P(Clustering, OneGiantClusterAndAllSingletons) {
  std::vector<Eigen::Vector3f> lattice;
  lattice.reserve(27'000);
  for (int i = 0; i < 27'000; ++i) {
    lattice.emplace_back(Eigen::Vector3i(i % 30, i / 30 % 30, i / 900).cast<float>());
  }
  EXPECT_EQ(expect_pcls_partition(GetParam(), {cloud_of(lattice), 1.01}), 1U);
  EXPECT_EQ(expect_pcls_partition(GetParam(), {cloud_of(lattice), 1.0}), lattice.size());
}

TEST_P(Clustering, ALongShuffledChainBreaksOnlyAtItsGap) {
  std::vector<Eigen::Vector3f> chain;
  for (int i = 0; i < 50'000; ++i) {
    const float along = 0.4F * static_cast<float>(i);
    if (i != 20'000)
      chain.emplace_back(50 * std::cos(along / 50), 50 * std::sin(along / 50), along / 99);
  }
  std::shuffle(chain.begin(), chain.end(), std::mt19937(5));
  EXPECT_EQ(expect_pcls_partition(GetParam(), {cloud_of(chain)}), 2U);
}

TEST_P(Clustering, DuplicatesEachCount) {
  std::vector<Eigen::Vector3f> points(1500, {1, 2, 3});
  for (std::size_t i = 0; i < points.size(); i += 3) points[i].x() = 7;
  EXPECT_EQ(expect_pcls_partition(GetParam(), {cloud_of(points)}), 2U);
  EXPECT_EQ(expect_pcls_partition(GetParam(), {cloud_of(points), 0.5, nullptr, 501}), 1U);
}

TEST_P(Clustering, PairsAtTheToleranceSplitAsInPcl) {
  std::mt19937 random(9);
  std::normal_distribution<float> gauss;
  for (const double tolerance : {0.5, 0.1, 0.3, 0.02}) {
    // In any direction, so that the rounding of each distance decides.
    std::vector<Eigen::Vector3f> pairs;
    for (int i = 0; i < 1000; ++i) {
      const Eigen::Vector3i node(i % 10 - 5, i / 10 % 10 - 5, i / 100 - 5);
      const Eigen::Vector3d start = 4 * tolerance * node.cast<double>();
      const Eigen::Vector3d ray{gauss(random), gauss(random), gauss(random)};
      pairs.emplace_back(start.cast<float>());
      pairs.emplace_back((start + tolerance * ray.normalized()).cast<float>());
    }
    const std::size_t clusters = expect_pcls_partition(GetParam(), {cloud_of(pairs), tolerance});
    EXPECT_TRUE(clusters > 1200 && clusters < 1800) << clusters;
  }
}

TEST_P(Clustering, NonFinitePointsAreInNoCluster) {
  const Cloud::Ptr cloud = scan_with_holes();
  const Partition expected = pcl_partition({cloud, 0.5, finite_indices(*cloud)});
  for (const bool dense : {false, true}) {
    cloud->is_dense = dense;
    EXPECT_TRUE(our_partition(GetParam(), {cloud}) == expected);
  }
}

TEST_P(Clustering, AppendsAsPclDoesAndRefusesBadSettings) {
  const Cloud::Ptr cloud = cloud_of({{0, 0, 0}, {5, 0, 0}, {5.1F, 0, 0}});
  const auto extraction = make<Extraction>();
  extraction->setInputCloud(cloud);
  extraction->setClusterTolerance(0.5);
  std::vector<pcl::PointIndices> clusters;
  extraction->extract(clusters);
  extraction->extract(clusters);
  ASSERT_EQ(clusters.size(), 4U);
  EXPECT_EQ(clusters[1].indices, (pcl::Indices{1, 2}));

  EXPECT_TRUE(refuses("max_size", [&] { our_partition(GetParam(), {cloud, 0.5, nullptr, 5, 4}); }));
  const auto extract = [&] { extraction->extract(clusters); };
  for (const double tolerance : {0.0, -1.0, double{kNan}}) {
    extraction->setClusterTolerance(tolerance);
    EXPECT_TRUE(refuses("tolerance", extract));
  }
  extraction->setIndices(pcl::IndicesPtr(new pcl::Indices{3}));
  EXPECT_TRUE(refuses("index 3", extract));
  EXPECT_EQ(clusters.size(), 4U);
  extraction->setInputCloud(cloud_of({}));
  extract();
  EXPECT_TRUE(clusters.empty());
}

class RealClustering : public OnRealData {
 protected:
  void expect_pcls(const std::string& name, double tolerance) const {
    const Cloud::Ptr cloud = load(name);
    const Partition& expected = remembered(name, [&] {
      return pcl_partition({cloud, tolerance, finite_indices(*cloud)});
    });
    EXPECT_GT(expected.size(), 1U);
    EXPECT_TRUE(our_partition(GetParam(), {cloud, tolerance}) == expected) << name;
  }
};

TEST_P(RealClustering, KittiScans) {
  for (const std::string& name : kKittiScans) expect_pcls(name, 0.5);
}

TEST_P(RealClustering, Turtle) {
  expect_pcls("pcl/cturtle.pcd", 0.007);
}

TEST_P(RealClustering, Office) {
  expect_pcls("pcl/office1.pcd", 0.02);
}

VOXREG_ON_BOTH_BACKENDS(Clustering);
VOXREG_ON_BOTH_BACKENDS(RealClustering);

}  // namespace
}  // namespace voxreg::pcl_test
