#pragma once

#include <voxreg/pcl/detail/nearest_registration.hpp>
#include <voxreg/pcl/detail/with_covariances.hpp>

namespace voxreg {

/// Replaces `pcl::GeneralizedIterativeClosestPoint`, with its defaults.
template <typename PointSource, typename PointTarget, typename Real = float>
class GICP
    : public detail::WithCovariances<detail::NearestRegistration<PointSource, PointTarget, Real>> {
  using Base = detail::WithCovariances<detail::NearestRegistration<PointSource, PointTarget, Real>>;

 public:
  using Ptr = pcl::shared_ptr<GICP>;
  using ConstPtr = pcl::shared_ptr<const GICP>;

  GICP() : Base("voxreg::GICP", Method::Gicp) {
    this->max_iterations_ = 200;
    this->corr_dist_threshold_ = 5.0;
  }
};

}  // namespace voxreg
