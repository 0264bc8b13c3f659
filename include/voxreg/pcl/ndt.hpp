#pragma once

#include <algorithm>
#include <cmath>

#include <voxreg/pcl/detail/voxel_registration.hpp>

namespace voxreg {

/// Replaces `pcl::NormalDistributionsTransform`, with PCL's score and defaults.
///
/// As in PCL, the transformation epsilon bounds the squared step length. Steps here are shorter
/// than PCL's, so the native tolerances must be met as well; `setOptions` changes those.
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
    this->options_.solver.translation_tolerance =
        detail::sized(Options()).solver.translation_tolerance;
    this->options_.solver.rotation_tolerance = SolverOptions().rotation_tolerance;
  }

  void setOutlierRatio(double ratio) { this->options_.solver.outlier_ratio = ratio; }
  [[nodiscard]] double getOutlierRatio() const { return this->options_.solver.outlier_ratio; }
  /// PCL's spelling before 1.15.
  void setOulierRatio(double ratio) { setOutlierRatio(ratio); }
  [[nodiscard]] double getOulierRatio() const { return getOutlierRatio(); }

  /// Sets the fewest points that a voxel needs. As in PCL, values below 3 become 3.
  void setMinPointPerVoxel(unsigned int points) {
    this->options_.map.min_points = static_cast<int>(std::max(points, 3U));
  }

  /// Sets the square metres added to the diagonal of each voxel's scatter matrix. The default is
  /// PCL's 0. ndt_omp and Autoware add 1, so use 1 with likelihood thresholds tuned on them.
  void setScatterPrior(double prior) { this->options_.map.scatter_prior = prior; }
  [[nodiscard]] double getScatterPrior() const { return this->options_.map.scatter_prior; }

  /// Has no effect. In PCL it bounds the line search, and this solver has none.
  void setStepSize(double step) { step_size_ = step; }
  [[nodiscard]] double getStepSize() const { return step_size_; }

  /// The sum of all point-voxel scores at the final pose, divided by the number of source points.
  [[nodiscard]] double getTransformationLikelihood() const { return likelihood_; }
  [[nodiscard]] double getTransformationProbability() const { return likelihood_; }
  /// Each point's best voxel score at the final pose, averaged over the points that have a match.
  [[nodiscard]] double getNearestVoxelTransformationLikelihood() const { return nearest_; }

  /// Converts (x, y, z, roll, pitch, yaw), in metres and radians, to `Translation * Rx * Ry * Rz`.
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

  [[nodiscard]] virtual Linearization finalScores() const {
    return this->linearizeAt(this->getFinalPose());
  }

  void computeTransformation(typename Base::PointCloudSource& output,
                             const Matrix4& guess) override {
    likelihood_ = nearest_ = 0.0;
    Base::computeTransformation(output, guess);
    if (this->getResult().iterations == 0) return;
    const Linearization fit = finalScores();
    likelihood_ = fit.transformation_likelihood;
    nearest_ = fit.nearest_voxel_likelihood;
  }

 private:
  double step_size_ = 0.1;
  double likelihood_ = 0.0;
  double nearest_ = 0.0;
};

}  // namespace voxreg
