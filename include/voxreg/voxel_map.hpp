#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <Eigen/Core>

#include <voxreg/export.hpp>
#include <voxreg/options.hpp>
#include <voxreg/result.hpp>

namespace voxreg {

namespace detail {
struct Map;
}

/// One voxel, in the map's frame.
struct Voxel {
  Eigen::Matrix<std::int64_t, 3, 1> cell;  ///< floor(x / resolution - phase) of its points.
  std::size_t points = 0;
  bool usable = false;  ///< Whether it has enough points and spread to be matched.
  Eigen::Vector3d mean;
  Eigen::Matrix3d covariance;  ///< As the method uses it, after regularisation.
};

/// Gaussian voxels for one method, made by `Context::build_map`. Copies and threads are as for
/// `PreparedCloud`.
class VOXREG_API VoxelMap {
 public:
  VoxelMap() = default;  ///< No voxels.

  [[nodiscard]] std::size_t size() const;  ///< Occupied voxels.
  [[nodiscard]] PointCounts counts() const;
  [[nodiscard]] Method method() const;
  [[nodiscard]] MapOptions options() const;

 private:
  friend class Context;
  std::shared_ptr<const detail::Map> map_;
};

}  // namespace voxreg
