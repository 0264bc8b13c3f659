// A point type that PCL's libraries do not hold, so this file is built with PCL_NO_PRECOMPILE.

#include <cstdint>

#include <voxreg/pcl/extract_clusters.hpp>
#include <voxreg/pcl/icp.hpp>
#include <voxreg/pcl/normal_estimation.hpp>
#include <voxreg/pcl/radius_outlier_removal.hpp>
#include <voxreg/pcl/statistical_outlier_removal.hpp>
#include <voxreg/pcl/vgicp.hpp>
#include <voxreg/pcl/voxel_grid.hpp>

#include "backends.hpp"
#include "sim/simulator.hpp"

/// Its coordinates do not come first.
struct alignas(16) StampedPoint {
  double time;
  std::uint16_t ring;
  std::uint16_t intensity;
  PCL_ADD_POINT4D
};

POINT_CLOUD_REGISTER_POINT_STRUCT(StampedPoint,
                                  (float, x, x)(float, y, y)(float, z, z)(std::uint16_t, intensity,
                                                                          intensity))

namespace voxreg::pcl_test {
namespace {

using OwnPoint = OnBackend;

template <typename PointT>
typename pcl::PointCloud<PointT>::Ptr scan_of(const sim::Simulator& drive, int frame) {
  typename pcl::PointCloud<PointT>::Ptr cloud(new pcl::PointCloud<PointT>);
  for (const Eigen::Vector4f& p : drive.scan(frame)) {
    PointT point{};
    point.x = p.x();
    point.y = p.y();
    point.z = p.z();
    cloud->push_back(point);
  }
  return cloud;
}

TEST_P(OwnPoint, RegistersAndScoresAsTheNativeApiDoes) {
  sim::Settings settings;
  settings.step = 0.3;
  const sim::Simulator drive(settings);
  const auto source = scan_of<StampedPoint>(drive, 1);
  source->back().ring = 31;
  const VGICP<StampedPoint, StampedPoint>::Ptr vgicp(new VGICP<StampedPoint, StampedPoint>);
  vgicp->setBackend(GetParam());
  const pcl::Registration<StampedPoint, StampedPoint>::Ptr registration = vgicp;
  registration->setInputTarget(scan_of<StampedPoint>(drive, 0));
  registration->setInputSource(source);
  pcl::PointCloud<StampedPoint> output;
  registration->align(output);
  EXPECT_TRUE(registration->hasConverged());
  EXPECT_EQ(output.back().ring, 31);

  Context context(vgicp->getContextOptions());
  const PreparedCloud to = context.prepare(view(drive.scan(0)));
  const PreparedCloud from = context.prepare(view(drive.scan(1)));
  Options options;
  options.map.resolution = 1;
  const Pose expected = context.align(to, from, Pose::Identity(), options).T_target_source;
  EXPECT_EQ(vgicp->getFinalPose().matrix(), expected.matrix());
  const double fitness = context.fitness(to, from, expected);
  EXPECT_NEAR(registration->getFitnessScore(), fitness, 1e-4 * fitness);

  pcl::Indices indices;
  std::vector<float> distances;
  ASSERT_EQ(registration->getSearchMethodTarget()->nearestKSearch(42, 3, indices, distances), 3);
  EXPECT_EQ(indices[0], 42);
}

TEST_P(OwnPoint, IcpWorksInDoubleAndTurnsNormals) {
  const sim::Simulator drive;
  const auto source = scan_of<pcl::PointNormal>(drive, 0);
  source->back().normal_x = 1.0F;
  Eigen::Matrix4d T_target_source = Eigen::Matrix4d::Identity();
  T_target_source.topLeftCorner<3, 3>() = Eigen::AngleAxisd(1.0, Eigen::Vector3d::UnitZ()).matrix();
  const auto target = scan_of<pcl::PointNormal>(drive, 0);
  pcl::transformPointCloud(*target, *target, T_target_source);

  ICP<pcl::PointNormal, pcl::PointNormal, double> icp;
  icp.setBackend(GetParam());
  icp.setInputTarget(target);
  icp.setInputSource(source);
  Eigen::Matrix4d guess = T_target_source;
  guess(0, 3) = 0.01;
  pcl::PointCloud<pcl::PointNormal> output;
  icp.align(output, guess);
  EXPECT_TRUE(icp.hasConverged());
  EXPECT_TRUE(icp.getFinalTransformation().isApprox(T_target_source, 1e-4));
  EXPECT_NEAR(output.back().normal_y, std::sin(1.0), 1e-4);
  EXPECT_LT(icp.getFitnessScore(), 1e-6);
}

TEST_P(OwnPoint, GoesThroughTheFiltersAndClustering) {
  // A 4 x 4 square of points half a metre apart, and one far away.
  using Stamped = pcl::PointCloud<StampedPoint>;
  const Stamped::Ptr cloud(new Stamped);
  for (std::uint16_t i = 0; i <= 16; ++i) {
    StampedPoint point{};
    point.ring = point.intensity = i;
    point.getVector3fMap() = Eigen::Vector3i(i % 4, i / 4, i < 16 ? 2 : 99).cast<float>() / 2;
    cloud->push_back(point);
  }
  const auto on_cloud = [&](auto operation) {
    operation.setBackend(GetParam());
    operation.setInputCloud(cloud);
    return operation;
  };

  Stamped output;
  auto grid = on_cloud(VoxelGrid<StampedPoint>());
  grid.setLeafSize(2, 2, 2);
  grid.filter(output);
  ASSERT_EQ(output.size(), 2U);
  EXPECT_TRUE(output[0].getVector3fMap().isApprox(Eigen::Vector3f(0.75F, 0.75F, 1)));
  EXPECT_EQ(output[0].intensity, 7);
  EXPECT_EQ(output[1].intensity, 16);
  grid.setFilterFieldName("intensity");
  EXPECT_THROW(grid.filter(output), InvalidArgument);

  auto radius = on_cloud(RadiusOutlierRemoval<StampedPoint>());
  radius.setRadiusSearch(0.5);
  radius.filter(output);
  EXPECT_EQ(output.back().ring, 15);
  auto statistical = on_cloud(StatisticalOutlierRemoval<StampedPoint>());
  statistical.setNegative(true);
  statistical.filter(output);
  ASSERT_EQ(output.size(), 1U);
  EXPECT_EQ(output[0].ring, 16);

  auto estimation = on_cloud(NormalEstimation<StampedPoint, pcl::Normal>());
  estimation.setKSearch(6);
  pcl::PointCloud<pcl::Normal> normals;
  estimation.compute(normals);
  EXPECT_NEAR(normals.at(5).normal_z, -1.0, 1e-6);

  auto extraction = on_cloud(EuclideanClusterExtraction<StampedPoint>());
  extraction.setClusterTolerance(0.6);
  std::vector<pcl::PointIndices> clusters;
  extraction.extract(clusters);
  ASSERT_EQ(clusters.size(), 2U);
  EXPECT_EQ(clusters[1].indices, pcl::Indices{16});
}

VOXREG_ON_BOTH_BACKENDS(OwnPoint);

}  // namespace
}  // namespace voxreg::pcl_test
