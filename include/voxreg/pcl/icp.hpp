#pragma once

#include <algorithm>
#include <cmath>

#include <voxreg/pcl/detail/nearest_registration.hpp>

namespace voxreg {

/// Replaces `pcl::IterativeClosestPoint`. Its transformation epsilon is a squared step, as PCL's.
template <typename PointSource, typename PointTarget, typename Real = float>
class ICP : public detail::NearestRegistration<PointSource, PointTarget, Real> {
  using Base = detail::NearestRegistration<PointSource, PointTarget, Real>;

 public:
  using Ptr = pcl::shared_ptr<ICP>;
  using ConstPtr = pcl::shared_ptr<const ICP>;

  ICP() : Base("voxreg::ICP", Method::Icp) {
    // PCL stops after 10 and calls that convergence. Here the limit is a failure, so it is higher.
    this->max_iterations_ = 200;
    this->transformation_epsilon_ = 0.0;
  }

 protected:
  void applySettings(Options& options) const override {
    const double epsilon = std::max(this->transformation_epsilon_, 0.0);
    // Without a rotation epsilon, PCL wants the step's cosine within this one of 1.
    const double turn = this->transformation_rotation_epsilon_ > 0
                            ? options.solver.rotation_tolerance
                            : std::acos(std::max(1.0 - epsilon, -1.0));
    Base::tighten(options.solver, std::sqrt(epsilon), turn);
  }

  /// Of PCL's classes, only this one turns the normals too.
  void moveOutput(typename Base::PointCloudSource& output) const override {
    if constexpr (pcl::traits::has_normal<PointSource>::value) {
      pcl::transformPointCloudWithNormals(output, output, this->final_transformation_);
    } else {
      Base::moveOutput(output);
    }
  }
};

}  // namespace voxreg
