// voxreg::NormalEstimation against PCL's.

#include <voxreg/pcl/normal_estimation.hpp>

#include "filter_fixture.hpp"

namespace voxreg::pcl_test {
namespace {

using NormalCloud = pcl::PointCloud<pcl::Normal>;
using Estimation = NormalEstimation<Point, pcl::Normal>;
using PclEstimation = pcl::NormalEstimation<Point, pcl::Normal>;

/// A rough ball, on which a normal is well defined nearly everywhere. The sensor is at its centre.
Cloud::Ptr ball(int points, unsigned int seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> gauss;
  Cloud::Ptr cloud(new Cloud);
  cloud->header.frame_id = "lidar";
  cloud->sensor_origin_ << 5.0F, 0.0F, 1.0F, 0.0F;
  for (int i = 0; i < points; ++i) {
    const Eigen::Vector3f ray{gauss(random), gauss(random), gauss(random)};
    const Eigen::Vector3f p =
        cloud->sensor_origin_.head<3>() + ray.normalized() * (2 + 0.005F * gauss(random));
    cloud->push_back(point_at(p.x(), p.y(), p.z()));
  }
  return cloud;
}

NormalCloud normals_of(PclEstimation& estimation, const Cloud::ConstPtr& cloud) {
  estimation.setInputCloud(cloud);
  NormalCloud normals;
  estimation.compute(normals);
  return normals;
}

/// The share of normals that are over 0.6 degree from PCL's, or of another curvature.
double share_that_differs(const NormalCloud& ours, const NormalCloud& pcls) {
  expect_same_frame(ours, pcls);
  double different = 0;
  for (std::size_t i = 0; i < pcls.size(); ++i) {
    const pcl::Normal& a = ours.at(i);
    const pcl::Normal& b = pcls[i];
    const bool same = std::isnan(b.curvature)
                          ? std::isnan(a.curvature) && std::isnan(a.normal_x)
                          : (a.getNormalVector3fMap() - b.getNormalVector3fMap()).norm() < 0.01 &&
                                std::abs(a.curvature - b.curvature) < 1e-3;
    if (!same) ++different;
  }
  return different / static_cast<double>(pcls.size());
}

using Normals = Adapter;

TEST_P(Normals, EverySetterGivesPclsNormals) {
  const std::function<void(PclEstimation&)> settings[] = {
      [](PclEstimation& /*estimation*/) {},
      [](PclEstimation& estimation) { estimation.setViewPoint(0, 0, 100); },
      [](PclEstimation& estimation) { estimation.setIndices(drawn_indices(*ball(3000))); },
      [](PclEstimation& estimation) { estimation.setSearchSurface(ball(5000, 2)); }};
  const Cloud::Ptr holes = ball(3000);
  for (std::size_t i = 0; i < holes->size(); i += 7) (*holes)[i].z = kNan;
  holes->back() = point_at(5.0F, 0.0F, 3.5F);  // Alone in its radius.
  holes->is_dense = false;
  holes->width = 60;
  holes->height = 50;
  for (const Cloud::Ptr& cloud : {ball(3000), holes}) {
    for (const auto& configure : settings) {
      for (const int k : {12, 0}) {
        SCOPED_TRACE(std::to_string(&configure - settings) + " with k " + std::to_string(k));
        const auto ours = make<Estimation>();
        PclEstimation pcls;
        for (PclEstimation* estimation : {static_cast<PclEstimation*>(ours.get()), &pcls}) {
          estimation->setSearchMethod(PclEstimation::KdTreePtr(new pcl::search::KdTree<Point>));
          estimation->setKSearch(k);
          estimation->setRadiusSearch(k == 0 ? 0.35 : 0.0);
          configure(*estimation);
        }
        EXPECT_EQ(share_that_differs(normals_of(*ours, cloud), normals_of(pcls, cloud)), 0.0);
        EXPECT_EQ(ours->getSearchParameter(), pcls.getSearchParameter());
        EXPECT_EQ(ours->getSearchMethod()->getInputCloud(), nullptr);
      }
    }
  }
}

TEST_P(Normals, FillTheirOwnCloudWhateverIsDenseSays) {
  using Oriented = pcl::PointCloud<pcl::PointNormal>;
  const Oriented::Ptr cloud(new Oriented);
  pcl::copyPointCloud(*ball(2000), *cloud);
  cloud->front().x = kInfinity;
  const auto estimation = make<NormalEstimation<pcl::PointNormal, pcl::PointNormal>>();
  estimation->setKSearch(15);
  estimation->setInputCloud(cloud);
  estimation->compute(*cloud);
  EXPECT_FALSE(cloud->is_dense);
  EXPECT_TRUE(std::isnan(cloud->front().normal_y));
  for (std::size_t i = 1; i < cloud->size(); ++i) {
    const Eigen::Vector3f inward = cloud->sensor_origin_.head<3>() - (*cloud)[i].getVector3fMap();
    ASSERT_GT((*cloud)[i].getNormalVector3fMap().dot(inward.normalized()), 0.95) << i;
  }
}

TEST_P(Normals, TooFewPointsAndBadSettings) {
  const auto estimation = make<Estimation>();
  const Cloud::Ptr cloud = ball(100);
  const auto compute = [&] { return normals_of(*estimation, cloud); };
  EXPECT_TRUE(refuses("setKSearch", compute));
  estimation->setRadiusSearch(-1);
  EXPECT_TRUE(refuses("radius", compute));
  estimation->setKSearch(10);
  EXPECT_TRUE(refuses("setRadiusSearch", compute));
  estimation->setRadiusSearch(0);

  EXPECT_TRUE(normals_of(*estimation, cloud_of({})).empty());
  EXPECT_TRUE(std::isnan(normals_of(*estimation, ball(2)).at(1).curvature));
  EXPECT_TRUE(normals_of(*estimation, ball(3)).is_dense);
  estimation->setSearchSurface(cloud_of({}));
  EXPECT_TRUE(std::isnan(compute().at(99).curvature));
  estimation->setIndices(pcl::IndicesPtr(new pcl::Indices));
  EXPECT_TRUE(compute().empty());
  estimation->setIndices(pcl::IndicesPtr(new pcl::Indices{100}));
  EXPECT_TRUE(refuses("index 100", compute));
}

/// Along one ring of a LiDAR the neighbours are nearly a line, and PCL's floats decide the normal.
void expect_pcls_normals_on_a_scan(Backend backend, const std::string& name,
                                   const Cloud::ConstPtr& cloud) {
  Estimation ours;
  ours.setBackend(backend);
  ours.setKSearch(20);
  const NormalCloud& expected = remembered(name, [&] {
    PclEstimation pcls;
    pcls.setKSearch(20);
    return normals_of(pcls, cloud);
  });
  EXPECT_LT(share_that_differs(normals_of(ours, cloud), expected), 0.003) << name;
}

TEST_P(Normals, ASimulatedScanGivesPclsNormals) {
  expect_pcls_normals_on_a_scan(GetParam(), "street", scan_with_holes());
}

using RealNormals = OnRealData;

TEST_P(RealNormals, KittiScansGivePclsNormals) {
  for (const std::string& name : kKittiScans) {
    expect_pcls_normals_on_a_scan(GetParam(), name, load(name));
  }
}

VOXREG_ON_BOTH_BACKENDS(Normals);
VOXREG_ON_BOTH_BACKENDS(RealNormals);

}  // namespace
}  // namespace voxreg::pcl_test
