#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <pcl/features/normal_3d.h>
// Including the base's definitions avoids linking pcl_features, whose package looks for VTK.
#include <pcl/features/impl/normal_3d.hpp>

#include <voxreg/detail/sizes.hpp>
#include <voxreg/pcl/detail/cloud_operation.hpp>

namespace voxreg {

/// Replaces `pcl::NormalEstimation`, whose setters it inherits, and `NormalEstimationOMP`. The
/// backend searches, so `setSearchMethod` has no effect and its tree is never given the cloud.
template <typename PointIn, typename PointOut>
class NormalEstimation : public detail::CloudOperation<pcl::NormalEstimation<PointIn, PointOut>> {
 public:
  using Ptr = pcl::shared_ptr<NormalEstimation>;
  using ConstPtr = pcl::shared_ptr<const NormalEstimation>;

  /// `threads` is the CPU backend's thread count; 0 uses every core.
  explicit NormalEstimation(unsigned int threads = 0) {
    this->feature_name_ = "voxreg::NormalEstimation";
    this->setNumberOfThreads(threads);
  }

 protected:
  /// Computes the normals at the point where PCL would build its tree, before `compute` resizes the
  /// output. The output may be the input cloud, and an exception should leave it unchanged.
  bool initCompute() override {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the parent's would build a tree.
    if (!pcl::PCLBase<PointIn>::initCompute() || this->input_->empty()) return false;
    const NormalOptions options = normalOptions();
    this->search_parameter_ = this->k_ != 0 ? this->k_ : this->search_radius_;

    const detail::Selection selection = this->selection();
    Context& context = this->context();
    const auto& around = this->surface_ ? this->surface_ : this->input_;
    std::optional<PreparedCloud> surface;
    if (selection || around != this->input_)
      surface = context.prepare(detail::view_of(*around), detail::every_point());
    // An empty surface leaves every point without a normal.
    const bool hopeless = surface && surface->size() == 0;
    const PointView points = hopeless ? PointView() : detail::view_of(*this->input_, selection);
    const PreparedCloud cloud = context.estimate_normals(
        context.prepare(points, detail::every_point()), options, surface ? &*surface : nullptr);
    normals_ = context.normals(cloud);
    if (normals_.size() != this->indices_->size()) fillGaps(context.input_indices(cloud));
    return true;
  }

  void computeFeature(pcl::PointCloud<PointOut>& output) override {
    const std::vector<Normal> normals = std::exchange(normals_, {});
    bool dense = true;
    for (std::size_t i = 0; i < normals.size(); ++i) {
      output[i].normal_x = normals[i].direction.x();
      output[i].normal_y = normals[i].direction.y();
      output[i].normal_z = normals[i].direction.z();
      output[i].curvature = normals[i].curvature;
      dense = dense && !std::isnan(normals[i].curvature);
    }
    output.is_dense = dense;
  }

 private:
  [[nodiscard]] NormalOptions normalOptions() const {
    if ((this->k_ != 0) == (this->search_radius_ != 0.0)) {
      throw InvalidArgument("exactly one of setKSearch and setRadiusSearch must be other than 0");
    }
    NormalOptions options;
    if (this->k_ != 0) options.neighbors = this->k_;
    options.radius = this->search_radius_;
    options.viewpoint = Eigen::Vector3d(this->vpx_, this->vpy_, this->vpz_);
    return options;
  }

  /// Inserts a NaN normal for each point that the library skipped.
  void fillGaps(const std::vector<std::int32_t>& used) {
    constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
    const pcl::Indices& indices = *this->indices_;
    std::vector<Normal> all(indices.size(), Normal{Eigen::Vector3f::Constant(kNan), kNan});
    for (std::size_t i = 0, next = 0; i < all.size() && next < used.size(); ++i) {
      if (used[next] == indices[i]) all[i] = normals_[next++];
    }
    normals_ = std::move(all);
  }

  std::vector<Normal> normals_;  ///< Passed from `initCompute` to `computeFeature`.
};

}  // namespace voxreg
