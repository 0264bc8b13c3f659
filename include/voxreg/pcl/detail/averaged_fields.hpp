#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <pcl/point_cloud.h>
#include <pcl/point_types.h>

#include <voxreg/point_view.hpp>

namespace voxreg::detail {

/// Converts the non-coordinate fields that `pcl::CentroidPoint` averages to and from attributes.
template <typename PointT>
class AveragedFields {
  static constexpr bool kIntensity = pcl::traits::has_intensity<PointT>::value;
  static constexpr bool kCurvature = pcl::traits::has_curvature<PointT>::value;
  static constexpr bool kNormal = pcl::traits::has_normal<PointT>::value;
  static constexpr bool kColor = pcl::traits::has_color<PointT>::value;

 public:
  static constexpr int kCount =
      (kIntensity ? 1 : 0) + (kCurvature ? 1 : 0) + (kNormal ? 3 : 0) + (kColor ? 4 : 0);

  /// Points the view at the attributes of a non-empty `cloud`. This object must outlive the view.
  void attach(const pcl::PointCloud<PointT>& cloud, PointView& points) {
    points.attribute_count = kCount;
    if constexpr (kIntensity && kCount == 1) {
      if constexpr (std::is_same_v<decltype(PointT::intensity), float>) {
        points.attributes = &cloud[0].intensity;
        points.attribute_stride = sizeof(PointT);
        return;
      }
    }
    packed_.resize(kCount * cloud.size());
    for (std::size_t i = 0; i < cloud.size(); ++i) pack(cloud[i], &packed_[kCount * i]);
    points.attributes = packed_.data();
    points.attribute_stride = kCount * sizeof(float);
  }

  static void unpack([[maybe_unused]] const float* means, [[maybe_unused]] PointT& point) {
    if constexpr (kIntensity) point.intensity = whole_or_real<decltype(point.intensity)>(*means++);
    if constexpr (kCurvature) point.curvature = *means++;
    if constexpr (kNormal) {
      point.getNormalVector3fMap() = Eigen::Vector3f(means).normalized();
      means += 3;
    }
    if constexpr (kColor) {
      point.r = whole_or_real<std::uint8_t>(means[0]);
      point.g = whole_or_real<std::uint8_t>(means[1]);
      point.b = whole_or_real<std::uint8_t>(means[2]);
      point.a = whole_or_real<std::uint8_t>(means[3]);
    }
  }

 private:
  static void pack([[maybe_unused]] const PointT& point, [[maybe_unused]] float* values) {
    if constexpr (kIntensity) *values++ = static_cast<float>(point.intensity);
    if constexpr (kCurvature) *values++ = point.curvature;
    if constexpr (kNormal) {
      for (const float value : {point.normal_x, point.normal_y, point.normal_z}) *values++ = value;
    }
    if constexpr (kColor) {
      for (const std::uint8_t value : {point.r, point.g, point.b, point.a}) *values++ = value;
    }
  }

  /// Truncates integer fields as PCL does, after a nudge so that a mean of 4.9999995 gives 5.
  template <typename Field>
  static Field whole_or_real(float mean) {
    return static_cast<Field>(std::is_integral_v<Field> ? mean * (1 + 2e-7) : mean);
  }

  std::vector<float> packed_;
};

}  // namespace voxreg::detail
