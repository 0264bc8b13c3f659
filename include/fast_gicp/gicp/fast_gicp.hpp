#pragma once

#include <cstddef>
#include <vector>

#include <fast_gicp/gicp/lsq_registration.hpp>

namespace fast_gicp {

/// Replaces fast_gicp's GICP. It runs on the GPU if there is one. The search types are not used.
template <typename PointSource, typename PointTarget,
          typename SearchMethodSource = pcl::search::KdTree<PointSource>,
          typename SearchMethodTarget = pcl::search::KdTree<PointTarget>>
class FastGICP : public LsqRegistration<PointSource, PointTarget> {
  using Base = LsqRegistration<PointSource, PointTarget>;
  using Matrices = std::vector<Eigen::Matrix4d, Eigen::aligned_allocator<Eigen::Matrix4d>>;

 public:
  using Ptr = pcl::shared_ptr<FastGICP>;
  using ConstPtr = pcl::shared_ptr<const FastGICP>;

  FastGICP() : Base("FastGICP", voxreg::Method::Gicp) {}

  void setCorrespondenceRandomness(int k) { this->options_.cloud.covariance_neighbors = k; }
  void setRegularizationMethod(RegularizationMethod method) {
    this->options_.cloud.regularization = voxreg::detail::to_native(method);
  }

  /// Sets one covariance per point (the top-left 3 x 3 block), used until the points change.
  virtual void setSourceCovariances(const Matrices& covariances) {
    this->workspace().set_source_covariances(corners_of(covariances));
  }
  virtual void setTargetCovariances(const Matrices& covariances) {
    this->workspace().set_target_covariances(corners_of(covariances));
  }

  /// Downloads the covariances, computing them first if needed. Non-finite points get zeros.
  const Matrices& getSourceCovariances() const {
    pad(this->workspace().source_covariances(this->options_.cloud), source_covariances_);
    return source_covariances_;
  }
  const Matrices& getTargetCovariances() const {
    pad(this->workspace().target_covariances(this->options_.cloud), target_covariances_);
    return target_covariances_;
  }

 protected:
  FastGICP(const char* name, voxreg::Method method) : Base(name, method) {}

 private:
  static voxreg::detail::Covariances corners_of(const Matrices& padded) {
    voxreg::detail::Covariances corners;
    corners.reserve(padded.size());
    for (const Eigen::Matrix4d& matrix : padded) corners.emplace_back(matrix.topLeftCorner<3, 3>());
    return corners;
  }

  static void pad(const voxreg::detail::Covariances& corners, Matrices& padded) {
    padded.assign(corners.size(), Eigen::Matrix4d::Zero());
    for (std::size_t i = 0; i < corners.size(); ++i) padded[i].topLeftCorner<3, 3>() = corners[i];
  }

  // The getters return references, so their results are stored here.
  mutable Matrices source_covariances_;
  mutable Matrices target_covariances_;
};

}  // namespace fast_gicp
