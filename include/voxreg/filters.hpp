#pragma once

// The options and results of `Context`'s filters and clustering. Distances are metres.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <Eigen/Core>

namespace voxreg {

struct VoxelGridOptions {
  Eigen::Vector3d leaf_size = Eigen::Vector3d::Constant(0.25);  ///< A cell's edges.
  int min_points = 1;  ///< Cells with fewer points are dropped.
};

/// A point stays if at least `min_neighbors` others are no farther than `radius`.
struct RadiusOutlierOptions {
  double radius = 0.5;
  int min_neighbors = 1;
};

/// A point stays if its mean distance to the `neighbors` nearest others is at most `deviations`
/// standard deviations above the mean of that distance over the cloud.
struct StatisticalOutlierOptions {
  int neighbors = 20;
  double deviations = 1.0;
};

struct NormalOptions {
  int neighbors = 20;   ///< So many nearest points, itself included, give a point's normal.
  double radius = 0.0;  ///< If above 0, all points nearer than this give it instead.
  Eigen::Vector3d viewpoint = Eigen::Vector3d::Zero();  ///< Normals point to its side.
};

/// All NaN for a point with fewer than three neighbours, itself included.
struct Normal {
  Eigen::Vector3f direction;  ///< A unit vector.
  float curvature;            ///< The covariance's smallest eigenvalue over the sum of all three.
};

/// Two points nearer than `tolerance`, strictly, are in one cluster.
struct ClusterOptions {
  double tolerance = 0.5;
  /// The points of a smaller or a larger cluster belong to none.
  std::size_t min_size = 1;
  std::size_t max_size = std::numeric_limits<std::size_t>::max();
};

/// Clusters are numbered from 0, largest first; of two alike, the one with the earliest point.
struct Clusters {
  std::vector<std::int32_t> labels;  ///< Each point's cluster, or -1 for none.
  std::vector<std::size_t> sizes;    ///< Each cluster's points.
};

}  // namespace voxreg
