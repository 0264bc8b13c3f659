#pragma once

#include <vector>

#include <voxreg/pcl/registration.hpp>

namespace voxreg::detail {

/// Adds to `Base` the settings of `pcl::GeneralizedIterativeClosestPoint`, which `VGICP` and `GICP`
/// both replace.
template <typename Base>
class WithCovariances : public Base {
 public:
  using MatricesVector = std::vector<Eigen::Matrix3d, Eigen::aligned_allocator<Eigen::Matrix3d>>;
  using MatricesVectorPtr = pcl::shared_ptr<MatricesVector>;
  using MatricesVectorConstPtr = pcl::shared_ptr<const MatricesVector>;

  void setInputSource(const typename Base::PointCloudSourceConstPtr& cloud) override {
    Base::setInputSource(cloud);
    setSourceCovariances(nullptr);
  }

  void setInputTarget(const typename Base::PointCloudTargetConstPtr& cloud) override {
    Base::setInputTarget(cloud);
    setTargetCovariances(nullptr);
  }

  /// Copies one covariance per point of the cloud. They are used until the cloud is set again.
  void setSourceCovariances(const MatricesVectorConstPtr& covariances) {
    this->workspace().set_source_covariances(copy_of(covariances));
  }
  void setTargetCovariances(const MatricesVectorConstPtr& covariances) {
    this->workspace().set_target_covariances(copy_of(covariances));
  }

  /// Sets how many nearest neighbours each point's covariance is estimated from.
  void setCorrespondenceRandomness(int k) { this->options_.cloud.covariance_neighbors = k; }
  [[nodiscard]] int getCorrespondenceRandomness() const {
    return this->options_.cloud.covariance_neighbors;
  }

  void setRegularizationMethod(Regularization method) {
    this->options_.cloud.regularization = method;
  }
  [[nodiscard]] Regularization getRegularizationMethod() const {
    return this->options_.cloud.regularization;
  }

  /// Sets the rotation tolerance in radians. `setTransformationEpsilon` is in metres.
  void setRotationEpsilon(double epsilon) { rotation_epsilon_ = epsilon; }
  [[nodiscard]] double getRotationEpsilon() const { return rotation_epsilon_; }

  // These have no effect: they tune PCL's inner optimiser, and here each step is solved directly.
  void setMaximumOptimizerIterations(int most) { optimizer_iterations_ = most; }
  [[nodiscard]] int getMaximumOptimizerIterations() const { return optimizer_iterations_; }
  void setTranslationGradientTolerance(double tolerance) { translation_gradient_ = tolerance; }
  [[nodiscard]] double getTranslationGradientTolerance() const { return translation_gradient_; }
  void setRotationGradientTolerance(double tolerance) { rotation_gradient_ = tolerance; }
  [[nodiscard]] double getRotationGradientTolerance() const { return rotation_gradient_; }
  void useBFGS() {}

 protected:
  using Base::Base;

  void applySettings(Options& options) const override {
    Base::tighten(options.solver, this->transformation_epsilon_, rotation_epsilon_);
  }

 private:
  static Covariances copy_of(const MatricesVectorConstPtr& given) {
    return given ? Covariances(given->begin(), given->end()) : Covariances();
  }

  double rotation_epsilon_ = 2e-3;
  int optimizer_iterations_ = 20;
  double translation_gradient_ = 1e-2;
  double rotation_gradient_ = 1e-2;
};

}  // namespace voxreg::detail
