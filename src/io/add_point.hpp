#pragma once

#include <array>
#include <optional>
#include <type_traits>

#include <voxreg/detail/interruption.hpp>
#include <voxreg/io.hpp>

namespace voxreg::io {

/// Appends x, y, z, intensity to the cloud's floats or doubles, or counts a missing return.
template <typename T>
void add_point(CloudFile& cloud, const std::array<T, 4>& point,
               std::optional<double> stamp = std::nullopt) {
  if (point[0] == 0 && point[1] == 0 && point[2] == 0) {
    ++cloud.missing_returns;
    return;
  }
  detail::stop_if_interrupted(cloud.size());
  if (stamp) cloud.stamps.push_back(*stamp);
  if constexpr (std::is_same_v<T, float>) {
    cloud.floats.insert(cloud.floats.end(), point.begin(), point.end());
  } else {
    cloud.doubles.insert(cloud.doubles.end(), point.begin(), point.end());
  }
}

}  // namespace voxreg::io
