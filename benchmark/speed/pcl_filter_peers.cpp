#include "pcl_filter_peers.hpp"

#include <pcl/features/normal_3d.h>
#include <pcl/filters/radius_outlier_removal.h>
#include <pcl/filters/statistical_outlier_removal.h>
#include <pcl/filters/voxel_grid.h>
#include <pcl/point_types.h>
#include <pcl/segmentation/extract_clusters.h>

#include "filter_workloads.hpp"

// Each repetition makes a new object, which builds its own k-d tree.

namespace voxreg::bench {
namespace {

using Point = pcl::PointXYZ;

template <typename PointT>
typename pcl::PointCloud<PointT>::ConstPtr to_pcl(const Scan& scan) {
  const typename pcl::PointCloud<PointT>::Ptr cloud(new pcl::PointCloud<PointT>);
  for (std::size_t at = 0; at < scan.floats.size(); at += 4) {
    PointT point;
    point.getVector3fMap() = Eigen::Vector3f(&scan.floats[at]);
    if constexpr (std::is_same_v<PointT, pcl::PointXYZI>) point.intensity = scan.floats[at + 3];
    cloud->push_back(point);
  }
  return cloud;
}

Job cluster_peer(const Scan& scan) {
  return answering_job(
      scan.size(),
      [cloud = to_pcl<Point>(scan)] {
        pcl::EuclideanClusterExtraction<Point> extraction;
        extraction.setClusterTolerance(kClusterTolerance);
        extraction.setInputCloud(cloud);
        std::vector<pcl::PointIndices> clusters;
        extraction.extract(clusters);
        return clusters;
      },
      [count = scan.size()](const std::vector<pcl::PointIndices>& clusters) {
        Partition partition{std::vector<std::int32_t>(count, -1)};
        for (std::size_t i = 0; i < clusters.size(); ++i) {
          for (const int at : clusters[i].indices) partition.labels[at] = static_cast<int>(i);
        }
        return partition;
      });
}

Job voxel_grid_peer(const Scan& scan) {
  using Cloud = pcl::PointCloud<pcl::PointXYZI>;
  return answering_job(
      scan.size(),
      [cloud = to_pcl<pcl::PointXYZI>(scan)] {
        constexpr auto kLeaf = static_cast<float>(kLeafSize);
        pcl::VoxelGrid<pcl::PointXYZI> grid;
        grid.setLeafSize(kLeaf, kLeaf, kLeaf);
        grid.setDownsampleAllData(true);
        grid.setInputCloud(cloud);
        Cloud::Ptr cells(new Cloud);
        grid.filter(*cells);
        return cells;
      },
      [](const Cloud::Ptr& cells) {
        Centroids centroids;
        for (const auto& p : *cells) centroids.cells.emplace_back(p.x, p.y, p.z, p.intensity);
        return centroids;
      });
}

template <typename Filter>
Job outlier_peer(const Scan& scan, void (*configure)(Filter&)) {
  return answering_job(
      scan.size(),
      [cloud = to_pcl<Point>(scan), configure] {
        Filter filter;
        configure(filter);
        filter.setInputCloud(cloud);
        std::vector<int> kept;
        filter.filter(kept);
        return kept;
      },
      [](const std::vector<int>& kept) { return KeptPoints{kept}; });
}

void by_radius(pcl::RadiusOutlierRemoval<Point>& filter) {
  filter.setRadiusSearch(kOutlierRadius);
  filter.setMinNeighborsInRadius(kFilterNeighbors);
}

void by_statistics(pcl::StatisticalOutlierRemoval<Point>& filter) {
  filter.setMeanK(kFilterNeighbors);
  filter.setStddevMulThresh(kOutlierDeviations);
}

Job normals_peer(const Scan& scan) {
  using Normals = pcl::PointCloud<pcl::Normal>;
  return answering_job(
      scan.size(),
      [cloud = to_pcl<Point>(scan)] {
        pcl::NormalEstimation<Point, pcl::Normal> estimation;
        estimation.setKSearch(kFilterNeighbors);
        estimation.setInputCloud(cloud);
        Normals::Ptr found(new Normals);
        estimation.compute(*found);
        return found;
      },
      [](const Normals::Ptr& found) {
        Directions directions;
        for (const pcl::Normal& normal : *found) directions.normals.emplace_back(normal.normal);
        return directions;
      });
}

}  // namespace

std::optional<Job> pcl_filter_peer(const std::string& workload, Inputs& inputs) {
  if (workload == "cluster") return cluster_peer(raw_scan(inputs));
  if (workload == "voxel-grid") return voxel_grid_peer(raw_scan(inputs));
  if (workload == "radius-outliers") return outlier_peer(raw_scan(inputs), by_radius);
  if (workload == "statistical-outliers") return outlier_peer(raw_scan(inputs), by_statistics);
  if (workload == "normals") return normals_peer(raw_scan(inputs));
  return std::nullopt;
}

}  // namespace voxreg::bench
