#pragma once

#include <algorithm>
#include <vector>

namespace voxreg::cli {

/// `values` must not be empty.
inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2.0;
}

}  // namespace voxreg::cli
