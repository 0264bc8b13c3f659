#pragma once

// The options and results of the filters and of clustering. Distances are in metres.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <Eigen/Core>

#include <voxreg/detail/require_cxx17.hpp>

namespace voxreg {

/// Options for downsampling with `Context::voxel_grid`.
struct VoxelGridOptions {
  Eigen::Vector3d leaf_size = Eigen::Vector3d::Constant(0.25);  ///< Cell size along x, y and z.
  int min_points = 1;  ///< Cells with fewer points are dropped.
};

/// Keeps a point if at least `min_neighbors` other points lie within `radius` of it, inclusive.
struct RadiusOutlierOptions {
  double radius = 0.5;
  int min_neighbors = 1;
};

/// Keeps a point if `d <= mean(d) + deviations * stddev(d)`, where d is a point's mean distance to
/// its `neighbors` nearest other points, and the statistics are taken over the cloud.
struct StatisticalOutlierOptions {
  int neighbors = 20;
  double deviations = 1.0;
};

/// Options for `Context::estimate_normals`.
struct NormalOptions {
  int neighbors = 20;   ///< How many nearest points to fit a normal to, counting the point itself.
  double radius = 0.0;  ///< If above 0, all points nearer than this are used instead.
  Eigen::Vector3d viewpoint = Eigen::Vector3d::Zero();  ///< Normals are flipped to face it.
};

/// A point's surface normal. All NaN if the point has under three neighbours, counting itself.
struct Normal {
  Eigen::Vector3f direction;  ///< A unit vector.
  float curvature;            ///< The covariance's smallest eigenvalue divided by their sum.
};

/// Options for Euclidean clustering. Points strictly nearer than `tolerance` share a cluster.
struct ClusterOptions {
  double tolerance = 0.5;
  /// Clusters with under `min_size` or over `max_size` points are dropped, and their points get -1.
  std::size_t min_size = 1;
  std::size_t max_size = std::numeric_limits<std::size_t>::max();
};

/// Clusters are numbered from 0, largest first. Ties go to the cluster with the lowest point index.
struct Clusters {
  std::vector<std::int32_t> labels;  ///< Each point's cluster, or -1 for none.
  std::vector<std::size_t> sizes;    ///< The number of points in each cluster.
};

}  // namespace voxreg
