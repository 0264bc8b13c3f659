#pragma once

#include <fast_gicp/gicp/lsq_registration.hpp>
#include <fast_gicp/ndt/ndt_settings.hpp>

namespace fast_gicp {

/// Replaces fast_gicp's NDT, whose cost differs from PCL's. Without a GPU it runs on the CPU.
template <typename PointSource, typename PointTarget>
class NDTCuda : public voxreg::detail::WithHalfCellGrid<LsqRegistration<PointSource, PointTarget>> {
  using Base = voxreg::detail::WithHalfCellGrid<LsqRegistration<PointSource, PointTarget>>;

 public:
  using Ptr = pcl::shared_ptr<NDTCuda>;
  using ConstPtr = pcl::shared_ptr<const NDTCuda>;

  NDTCuda() : Base("NDTCuda", voxreg::Method::NdtD2d, voxreg::Neighbors::Direct7) {}

  void setDistanceMode(NDTDistanceMode mode) {
    this->options_.solver.voxelize_source = mode == NDTDistanceMode::D2D;
  }
};

}  // namespace fast_gicp
