#pragma once

// Order statistics. They are not part of the public API.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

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

}  // namespace voxreg::detail
