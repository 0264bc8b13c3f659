#pragma once

#include <pcl/filters/voxel_grid_covariance.h>
#include <pcl/point_types.h>

namespace pclomp {

/// PCL's own class under ndt_omp's name. The registration classes do not use it.
template <typename PointT>
class VoxelGridCovariance : public pcl::VoxelGridCovariance<PointT> {};

}  // namespace pclomp
