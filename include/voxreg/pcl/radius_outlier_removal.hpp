#pragma once

#include <cmath>

#include <pcl/filters/radius_outlier_removal.h>

#include <voxreg/pcl/detail/outlier_removal.hpp>

namespace voxreg {

/// Replaces `pcl::RadiusOutlierRemoval`, whose setters it inherits. Non-finite points are always
/// removed, even with `setNegative`.
template <typename PointT>
class RadiusOutlierRemoval
    : public detail::OutlierRemoval<PointT, pcl::RadiusOutlierRemoval<PointT>> {
  using Base = detail::OutlierRemoval<PointT, pcl::RadiusOutlierRemoval<PointT>>;

 public:
  using Ptr = pcl::shared_ptr<RadiusOutlierRemoval>;
  using ConstPtr = pcl::shared_ptr<const RadiusOutlierRemoval>;

  RadiusOutlierRemoval(bool extract_removed_indices = false) : Base(extract_removed_indices) {
    this->filter_name_ = "voxreg::RadiusOutlierRemoval";
  }

 private:
  PreparedCloud inliers(const PreparedCloud& cloud, const PreparedCloud* surface) override {
    RadiusOutlierOptions options;
    options.radius = this->getRadiusSearch();
    options.min_neighbors = this->getMinNeighborsInRadius();
    // Only for these clouds, PCL uses FLANN's radius search, which excludes the boundary.
    if (!this->input_->is_dense && !this->input_->isOrganized()) {
      options.radius = just_inside(options.radius);
    }
    return this->context().remove_radius_outliers(cloud, options, surface);
  }

  [[nodiscard]] bool keepsNonFinite() const override { return false; }

  /// Shrinks `radius` so that `<=` acts as `<`: its square falls just below float(radius^2).
  static double just_inside(double radius) {
    const auto square = static_cast<float>(radius * radius);
    if (radius <= 0 || !std::isnormal(square)) return radius;  // The library will refuse it.
    return std::sqrt(0.75 * std::nextafter(square, 0.0F) + 0.25 * square);
  }
};

}  // namespace voxreg
