#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include <pcl/common/centroid.h>
#include <boost/functional/hash.hpp>

#include <voxreg/pcl/detail/cloud_operation.hpp>

namespace voxreg::detail {

/// Returns a point's cell as PCL computes it, but in floats, so that a large cloud cannot overflow.
template <typename PointT>
Eigen::Array3f cell_of(const PointT& point, const Eigen::Array3f& inverse_leaf) {
  return (point.getArray3fMap() * inverse_leaf).floor();
}

/// One occupied cell: its running centroid, and the index of its first point.
template <typename PointT>
struct HostCell {
  pcl::CentroidPoint<PointT> centroid;
  std::int32_t first = 0;
};

/// Returns the occupied cells, in the order of their first points. This is the host fallback for
/// what the native grid cannot do: majority votes on labels, and points beyond its index range.
template <typename PointT, typename Indices>
std::vector<HostCell<PointT>> cells_on_host(const pcl::PointCloud<PointT>& cloud,
                                            const Indices& indices,
                                            const Eigen::Array3f& inverse_leaf) {
  using Key = std::array<float, 3>;
  std::unordered_map<Key, std::size_t, boost::hash<Key>> numbers;
  std::vector<HostCell<PointT>> cells;
  for (const auto index : indices) {
    if (!is_finite(cloud[index])) continue;
    const Eigen::Array3f cell = cell_of(cloud[index], inverse_leaf);
    std::size_t number = cells.size();
    // A point whose cell coordinates overflow to infinity gets a cell of its own.
    if (cell.allFinite()) {
      number = numbers.try_emplace({cell.x(), cell.y(), cell.z()}, number).first->second;
    }
    if (number == cells.size()) cells.push_back({{}, static_cast<std::int32_t>(index)});
    cells[number].centroid.add(cloud[index]);
  }
  return cells;
}

}  // namespace voxreg::detail
