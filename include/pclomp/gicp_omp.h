#pragma once

#include <pcl/point_types.h>
#include <pcl/registration/icp.h>  // ndt_omp's header brings it in, and its callers rely on that.

#include <voxreg/pcl/gicp.hpp>

namespace pclomp {

/// Replaces ndt_omp's GICP, with its defaults. It runs on the GPU if there is one. It is a
/// `pcl::Registration`, but not a `pcl::IterativeClosestPoint`.
template <typename PointSource, typename PointTarget>
class GeneralizedIterativeClosestPoint : public voxreg::GICP<PointSource, PointTarget> {
 public:
  using Ptr = pcl::shared_ptr<GeneralizedIterativeClosestPoint>;
  using ConstPtr = pcl::shared_ptr<const GeneralizedIterativeClosestPoint>;

  GeneralizedIterativeClosestPoint() { this->reg_name_ = "GeneralizedIterativeClosestPoint"; }
};

}  // namespace pclomp
