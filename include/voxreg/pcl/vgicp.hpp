#pragma once

#include <voxreg/pcl/detail/voxel_registration.hpp>
#include <voxreg/pcl/detail/with_covariances.hpp>

namespace voxreg {

/// Voxelised GICP, with the setters of `pcl::GeneralizedIterativeClosestPoint` and a resolution.
/// The defaults are the native ones: 1 m voxels, `Neighbors::Direct1`, 64 iterations.
template <typename PointSource, typename PointTarget, typename Real = float>
class VGICP
    : public detail::WithCovariances<detail::VoxelRegistration<PointSource, PointTarget, Real>> {
  using Base = detail::WithCovariances<detail::VoxelRegistration<PointSource, PointTarget, Real>>;

 public:
  using Ptr = pcl::shared_ptr<VGICP>;
  using ConstPtr = pcl::shared_ptr<const VGICP>;

  VGICP() : Base("voxreg::VGICP", Method::Vgicp, Neighbors::Direct1) {}
};

}  // namespace voxreg
