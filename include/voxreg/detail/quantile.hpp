#pragma once

// Order statistics. They are not part of the public API.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include <Eigen/Core>

namespace voxreg::detail {

/// The value at place floor(`share` (n - 1)) in `order`. There must be a value, and no NaN.
template <typename T, typename Order = std::less<>>
T quantile(std::vector<T> values, double share, Order order = {}) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end(), order);
  return *place;
}

/// Of two middle values it takes the larger.
template <typename T>
T median(std::vector<T> values) {
  return quantile(std::move(values), 0.5, std::greater<>());
}

/// The centre and the radius of some finite points. Medians keep stray points from moving either.
inline std::pair<Eigen::Vector3d, double> extent_of(const std::vector<Eigen::Vector3d>& points) {
  const std::size_t step = points.size() / 1000 | 1U;
  const auto median_by = [&](const auto& measure) {
    std::vector<double> values;
    for (std::size_t i = 0; i < points.size(); i += step) values.push_back(measure(points[i]));
    return median(std::move(values));
  };
  Eigen::Vector3d centroid;
  for (int axis = 0; axis < 3; ++axis)
    centroid[axis] = median_by([&](const Eigen::Vector3d& point) { return point[axis]; });
  return {centroid,
          median_by([&](const Eigen::Vector3d& point) { return (point - centroid).norm(); })};
}

}  // namespace voxreg::detail
