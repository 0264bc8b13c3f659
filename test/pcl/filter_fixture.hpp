#pragma once

#include <map>
#include <random>

#include "fixture.hpp"

namespace voxreg::pcl_test {

inline const std::vector<std::string> kKittiScans = {
    "kitti_01/velodyne/000000.bin", "kitti_01/velodyne/000039.bin", "kitti_01/velodyne/000076.bin"};

inline Cloud::Ptr cloud_of(const std::vector<Eigen::Vector3f>& positions) {
  Cloud::Ptr cloud(new Cloud);
  for (const Eigen::Vector3f& p : positions) cloud->push_back(point_at(p.x(), p.y(), p.z()));
  return cloud;
}

/// A scan with a header and a sensor pose.
inline Cloud::Ptr stamped_scan() {
  Cloud::Ptr cloud = scan(0);
  cloud->header.frame_id = "lidar";
  cloud->header.stamp = 42;
  cloud->sensor_origin_ << 1.0F, 2.0F, 30.0F, 0.0F;
  cloud->sensor_orientation_ = Eigen::Quaternionf(0.0F, 1.0F, 0.0F, 0.0F);
  return cloud;
}

/// Every seventh point, from the first, is not finite.
inline Cloud::Ptr scan_with_holes() {
  Cloud::Ptr cloud = stamped_scan();
  for (std::size_t i = 0; i < cloud->size(); i += 7) (*cloud)[i].y = i % 2 == 0 ? kNan : kInfinity;
  cloud->is_dense = false;
  return cloud;
}

/// Drawn with replacement, so out of order and with repeats.
inline pcl::IndicesPtr drawn_indices(const Cloud& cloud) {
  std::mt19937 random(7);
  pcl::IndicesPtr indices(new pcl::Indices(cloud.size() / 2));
  for (auto& index : *indices) index = static_cast<int>(random() % cloud.size());
  return indices;
}

template <typename PointT>
void expect_same_frame(const pcl::PointCloud<PointT>& ours, const pcl::PointCloud<PointT>& pcls) {
  EXPECT_EQ(ours.header, pcls.header);
  EXPECT_EQ(ours.sensor_origin_, pcls.sensor_origin_);
  EXPECT_EQ(ours.sensor_orientation_.coeffs(), pcls.sensor_orientation_.coeffs());
  EXPECT_EQ(ours.width, pcls.width);
  EXPECT_EQ(ours.height, pcls.height);
  EXPECT_EQ(ours.is_dense, pcls.is_dense);
}

/// Keeps one of PCL's slow answers for the other backend.
template <typename Compute>
const auto& remembered(const std::string& name, const Compute& compute) {
  static std::map<std::string, decltype(compute())> answers;
  const auto known = answers.find(name);
  return known != answers.end() ? known->second : answers[name] = compute();
}

}  // namespace voxreg::pcl_test
