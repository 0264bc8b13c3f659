#pragma once

#include <pcl/filters/statistical_outlier_removal.h>

#include <voxreg/pcl/detail/outlier_removal.hpp>

namespace voxreg {

/// Replaces `pcl::StatisticalOutlierRemoval`, whose setters it inherits. As in PCL, non-finite
/// points count as inliers.
template <typename PointT>
class StatisticalOutlierRemoval
    : public detail::OutlierRemoval<PointT, pcl::StatisticalOutlierRemoval<PointT>> {
  using Base = detail::OutlierRemoval<PointT, pcl::StatisticalOutlierRemoval<PointT>>;

 public:
  using Ptr = pcl::shared_ptr<StatisticalOutlierRemoval>;
  using ConstPtr = pcl::shared_ptr<const StatisticalOutlierRemoval>;

  StatisticalOutlierRemoval(bool extract_removed_indices = false) : Base(extract_removed_indices) {
    this->filter_name_ = "voxreg::StatisticalOutlierRemoval";
  }

 private:
  PreparedCloud inliers(const PreparedCloud& cloud, const PreparedCloud* surface) override {
    StatisticalOutlierOptions options;
    options.neighbors = this->getMeanK();
    options.deviations = this->getStddevMulThresh();
    return this->context().remove_statistical_outliers(cloud, options, surface);
  }

  [[nodiscard]] bool keepsNonFinite() const override { return !this->negative_; }
};

}  // namespace voxreg
