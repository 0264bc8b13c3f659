#pragma once

#include <fast_gicp/gicp/fast_gicp.hpp>

namespace fast_gicp {

/// Replaces fast_gicp's voxelised GICP. It runs on the GPU if there is one.
template <typename PointSource, typename PointTarget>
class FastVGICP : public voxreg::detail::WithHalfCellGrid<FastGICP<PointSource, PointTarget>> {
  using Base = voxreg::detail::WithHalfCellGrid<FastGICP<PointSource, PointTarget>>;

 public:
  using Ptr = pcl::shared_ptr<FastVGICP>;
  using ConstPtr = pcl::shared_ptr<const FastVGICP>;

  FastVGICP() : Base("FastVGICP", voxreg::Method::Vgicp, voxreg::Neighbors::Direct1) {}

  /// `ADDITIVE_WEIGHTED` equals `ADDITIVE`, as in fast_gicp.
  void setVoxelAccumulationMode(VoxelAccumulationMode mode) {
    this->options_.map.accumulation = mode == VoxelAccumulationMode::MULTIPLICATIVE
                                          ? voxreg::Accumulation::Multiplicative
                                          : voxreg::Accumulation::Additive;
  }
};

}  // namespace fast_gicp
