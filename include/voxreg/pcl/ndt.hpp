#pragma once

#include <algorithm>
#include <cmath>

#include <voxreg/pcl/detail/voxel_registration.hpp>

namespace voxreg {

/// Replaces `pcl::NormalDistributionsTransform` and ndt_omp's, with PCL's score and defaults.
///
/// The transformation epsilon is a squared step, as PCL's. Steps are shorter here than PCL's, so
/// the native tolerances apply as well; `setOptions` changes those.
template <typename PointSource, typename PointTarget, typename Real = float>
class NDT : public detail::VoxelRegistration<PointSource, PointTarget, Real> {
  using Base = detail::VoxelRegistration<PointSource, PointTarget, Real>;

 public:
  using Ptr = pcl::shared_ptr<NDT>;
  using ConstPtr = pcl::shared_ptr<const NDT>;
  using Matrix4 = typename Base::Matrix4;
  using Affine3 = Eigen::Transform<Real, 3, Eigen::Affine>;

  NDT() : Base("voxreg::NDT", Method::Ndt, Neighbors::Radius) {
    this->max_iterations_ = 35;
    this->transformation_epsilon_ = 0.1;
    this->options_.solver.translation_tolerance = SolverOptions().translation_tolerance;
    this->options_.solver.rotation_tolerance = SolverOptions().rotation_tolerance;
  }

  void setOutlierRatio(double ratio) { this->options_.solver.outlier_ratio = ratio; }
  [[nodiscard]] double getOutlierRatio() const { return this->options_.solver.outlier_ratio; }
  /// PCL's spelling before 1.15.
  void setOulierRatio(double ratio) { setOutlierRatio(ratio); }
  [[nodiscard]] double getOulierRatio() const { return getOutlierRatio(); }

  /// Raised to 3, as in PCL.
  void setMinPointPerVoxel(unsigned int points) {
    this->options_.map.min_points = static_cast<int>(std::max(points, 3U));
  }

  /// Square metres added to the diagonal of each voxel's scatter. PCL adds 0, the default; ndt_omp
  /// and Autoware add 1, which likelihood thresholds tuned on them need.
  void setScatterPrior(double prior) { this->options_.map.scatter_prior = prior; }
  [[nodiscard]] double getScatterPrior() const { return this->options_.map.scatter_prior; }

  /// Has no effect: there is no line search for it to bound.
  void setStepSize(double step) { step_size_ = step; }
  [[nodiscard]] double getStepSize() const { return step_size_; }

  /// All pair scores over the source's size, at the final pose.
  [[nodiscard]] double getTransformationLikelihood() const { return likelihood_; }
  [[nodiscard]] double getTransformationProbability() const { return likelihood_; }
  /// Each point's best pair score, averaged over the points that have one, at the final pose.
  [[nodiscard]] double getNearestVoxelTransformationLikelihood() const { return nearest_; }

  /// From x, y, z and the angles about x, y and z.
  static void convertTransform(const Eigen::Matrix<double, 6, 1>& x, Affine3& transform) {
    Eigen::Affine3d pose(Eigen::Translation3d(x.head<3>()));
    for (int axis = 0; axis < 3; ++axis) {
      pose.rotate(Eigen::AngleAxisd(x[3 + axis], Eigen::Vector3d::Unit(axis)));
    }
    transform = pose.cast<Real>();
  }
  static void convertTransform(const Eigen::Matrix<double, 6, 1>& x, Matrix4& transform) {
    Affine3 pose;
    convertTransform(x, pose);
    transform = pose.matrix();
  }

 protected:
  void applySettings(Options& options) const override {
    Base::tighten(options.solver, std::sqrt(std::max(this->transformation_epsilon_, 0.0)),
                  options.solver.rotation_tolerance);
  }

  void computeTransformation(typename Base::PointCloudSource& output,
                             const Matrix4& guess) override {
    likelihood_ = nearest_ = 0.0;
    Base::computeTransformation(output, guess);
    if (this->getResult().iterations == 0) return;
    const Linearization fit = this->linearizeAt(this->getFinalPose());
    likelihood_ = fit.transformation_likelihood;
    nearest_ = fit.nearest_voxel_likelihood;
  }

 private:
  double step_size_ = 0.1;
  double likelihood_ = 0.0;
  double nearest_ = 0.0;
};

}  // namespace voxreg
