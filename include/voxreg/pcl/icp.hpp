#pragma once

#include <algorithm>
#include <cmath>

#include <voxreg/pcl/detail/nearest_registration.hpp>

namespace voxreg {

/// Replaces `pcl::IterativeClosestPoint`. As in PCL, the transformation epsilon is a squared step.
template <typename PointSource, typename PointTarget, typename Real = float>
class ICP : public detail::NearestRegistration<PointSource, PointTarget, Real> {
  using Base = detail::NearestRegistration<PointSource, PointTarget, Real>;

 public:
  using Ptr = pcl::shared_ptr<ICP>;
  using ConstPtr = pcl::shared_ptr<const ICP>;

  ICP() : Base("voxreg::ICP", Method::Icp) {
    // PCL reports convergence at its limit of 10. Here the limit is a failure, so it is higher.
    this->max_iterations_ = 200;
    this->transformation_epsilon_ = 0.0;
  }

 protected:
  void applySettings(Options& options) const override {
    const double epsilon = std::max(this->transformation_epsilon_, 0.0);
    // Without a rotation epsilon, PCL requires cos(step angle) >= 1 - transformation epsilon.
    const double turn = this->transformation_rotation_epsilon_ > 0
                            ? options.solver.rotation_tolerance
                            : std::acos(std::max(1.0 - epsilon, -1.0));
    Base::tighten(options.solver, std::sqrt(epsilon), turn);
  }

  /// Also rotates the normals. ICP is the only one of PCL's classes that does so.
  void moveOutput(typename Base::PointCloudSource& output) const override {
    if constexpr (pcl::traits::has_normal<PointSource>::value) {
      pcl::transformPointCloudWithNormals(output, output, this->final_transformation_);
    } else {
      Base::moveOutput(output);
    }
  }
};

}  // namespace voxreg
