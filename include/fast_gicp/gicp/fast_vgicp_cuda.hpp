#pragma once

#include <fast_gicp/gicp/lsq_registration.hpp>

namespace fast_gicp {

/// How covariance neighbours are found. The first two both run an exact search on the backend.
enum class NearestNeighborMethod { CPU_PARALLEL_KDTREE, GPU_BRUTEFORCE, GPU_RBF_KERNEL };

/// Replaces fast_gicp's CUDA voxelised GICP. Without a GPU it runs on the CPU.
template <typename PointSource, typename PointTarget>
class FastVGICPCuda
    : public voxreg::detail::WithHalfCellGrid<LsqRegistration<PointSource, PointTarget>> {
  using Base = voxreg::detail::WithHalfCellGrid<LsqRegistration<PointSource, PointTarget>>;

 public:
  using Ptr = pcl::shared_ptr<FastVGICPCuda>;
  using ConstPtr = pcl::shared_ptr<const FastVGICPCuda>;

  FastVGICPCuda() : Base("FastVGICPCuda", voxreg::Method::Vgicp, voxreg::Neighbors::Direct1) {}

  void setCorrespondenceRandomness(int k) { this->options_.cloud.covariance_neighbors = k; }
  void setRegularizationMethod(RegularizationMethod method) {
    this->options_.cloud.regularization = voxreg::detail::to_native(method);
  }
  void setNearestNeighborSearchMethod(NearestNeighborMethod method) { nearest_ = method; }

  /// Configures `GPU_RBF_KERNEL`, which weights a point at distance d by `exp(-width * d^2)`, out
  /// to `max_dist` metres. The default `max_dist` is `5 * width`.
  void setKernelWidth(double width, double max_dist = -1.0) {
    kernel_width_ = width;
    kernel_reach_ = max_dist > 0 ? max_dist : 5.0 * width;
  }

 protected:
  void applySettings(voxreg::Options& options) const override {
    Base::applySettings(options);
    if (nearest_ != NearestNeighborMethod::GPU_RBF_KERNEL) return;
    options.cloud.covariance_falloff = kernel_width_;
    options.cloud.covariance_radius = kernel_reach_;
  }

 private:
  NearestNeighborMethod nearest_ = NearestNeighborMethod::CPU_PARALLEL_KDTREE;
  double kernel_width_ = 0.5;
  double kernel_reach_ = 3.0;
};

}  // namespace fast_gicp
