#pragma once

#include <iostream>
#include <type_traits>

#include <pcl/point_cloud.h>
#include <pcl/point_types.h>

#include <fast_gicp/gicp/voxreg_settings.hpp>
#include <voxreg/pcl/registration.hpp>

namespace fast_gicp {

/// The optimiser, which a subclass chooses through `lsq_optimizer_type_`.
enum class LSQ_OPTIMIZER_TYPE { GaussNewton, LevenbergMarquardt };

/// The base of the fast_gicp classes. As in fast_gicp, the Hessian and gradient are ordered
/// rotation first, and refer to a left perturbation (in the target's frame, about its origin).
template <typename PointSource, typename PointTarget>
class LsqRegistration : public voxreg::Registration<PointSource, PointTarget> {
  using Base = voxreg::Registration<PointSource, PointTarget>;

 public:
  using Scalar = float;
  using Matrix4 = typename Base::Matrix4;
  using PointCloudSource = typename Base::PointCloudSource;
  using Ptr = pcl::shared_ptr<LsqRegistration>;
  using ConstPtr = pcl::shared_ptr<const LsqRegistration>;

  void setRotationEpsilon(double epsilon) { rotation_epsilon_ = epsilon; }
  void setInitialLambdaFactor(double factor) { this->options_.solver.initial_damping = factor; }
  /// Prints one line about each `align` to standard output.
  void setDebugPrint(bool print) { debug_print_ = print; }

  /// Returns the last `align` call's Hessian, or the identity if that call matched nothing.
  [[nodiscard]] const Eigen::Matrix<double, 6, 6>& getFinalHessian() const { return hessian_; }

  /// Returns the summed squared error at `pose`. The Gauss-Newton step d solves `H d = -b`.
  double evaluateCost(const Eigen::Matrix4f& pose, Eigen::Matrix<double, 6, 6>* H = nullptr,
                      Eigen::Matrix<double, 6, 1>* b = nullptr) {
    this->follow_moved_source();
    const voxreg::Pose T_target_source(pose.cast<double>());
    const voxreg::Linearization at = this->linearizeAt(T_target_source);
    const voxreg::Matrix6 change = left_to_right(T_target_source);
    if (H != nullptr) *H = change.transpose() * at.hessian * change;
    if (b != nullptr) *b = change.transpose() * at.gradient;
    return 2.0 * at.cost;
  }

  /// Swaps the clouds. Both keep their preprocessing and covariances.
  virtual void swapSourceAndTarget() {
    if constexpr (std::is_same_v<PointSource, PointTarget>) {
      this->swapClouds();
    } else {
      throw voxreg::InvalidArgument("swapSourceAndTarget needs one point type for both clouds");
    }
  }
  virtual void clearSource() { this->dropSource(); }
  virtual void clearTarget() { this->dropTarget(); }

 protected:
  LsqRegistration(const char* name, voxreg::Method method) : Base(name, method) {
    this->max_iterations_ = 64;
    this->transformation_epsilon_ = 5e-4;
    this->options_.solver.optimizer = voxreg::Optimizer::LevenbergMarquardt;
    this->options_.solver.initial_damping = 1e-9;
  }

  void applySettings(voxreg::Options& options) const override {
    Base::tighten(options.solver, this->transformation_epsilon_, rotation_epsilon_);
    if (lsq_optimizer_type_ == LSQ_OPTIMIZER_TYPE::GaussNewton)
      options.solver.optimizer = voxreg::Optimizer::GaussNewton;
  }

  void computeTransformation(PointCloudSource& output, const Matrix4& guess) override {
    hessian_.setIdentity();
    Base::computeTransformation(output, guess);
    const voxreg::Result& result = this->getResult();
    if (result.inliers > 0) {
      const voxreg::Matrix6 change = left_to_right(result.T_target_source);
      hessian_ = change.transpose() * result.hessian * change;
    }
    if (debug_print_) {
      std::cout << this->reg_name_ << ": " << voxreg::to_string(result.status) << " after "
                << result.iterations << " iterations, cost " << 2.0 * result.cost << ", "
                << result.inliers << " inliers\n";
    }
  }

  LSQ_OPTIMIZER_TYPE lsq_optimizer_type_ = LSQ_OPTIMIZER_TYPE::LevenbergMarquardt;

 private:
  /// Returns Ad(pose^-1), which converts a left perturbation of `pose` to the equivalent right one.
  static voxreg::Matrix6 left_to_right(const voxreg::Pose& pose) {
    const Eigen::Matrix3d back = pose.linear().transpose();
    voxreg::Matrix6 change = voxreg::Matrix6::Zero();
    change.topLeftCorner<3, 3>() = back;
    change.bottomRightCorner<3, 3>() = back;
    for (int axis = 0; axis < 3; ++axis) {
      change.block<3, 1>(3, axis) = back * Eigen::Vector3d::Unit(axis).cross(pose.translation());
    }
    return change;
  }

  double rotation_epsilon_ = 2e-3;
  bool debug_print_ = false;
  Eigen::Matrix<double, 6, 6> hessian_ = Eigen::Matrix<double, 6, 6>::Identity();
};

}  // namespace fast_gicp
