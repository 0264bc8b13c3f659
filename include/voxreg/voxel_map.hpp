#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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

/// Gaussian voxels for one method, made by `Context::build_map` (from no points, for an empty map)
/// or `Context::load_map`.
///
/// It is a value: a copy is cheap, and does not change when the original does. It may outlive its
/// context. Any context of the same backend and device may read it, from any thread, while nobody
/// changes that same object.
class VOXREG_API VoxelMap {
 public:
  VoxelMap() = default;  ///< No voxels.

  [[nodiscard]] std::size_t size() const;  ///< Occupied voxels.
  /// The points that were put in, less those of removed tiles. Cropping does not lower them.
  [[nodiscard]] PointCounts counts() const;
  [[nodiscard]] Method method() const;
  [[nodiscard]] MapOptions options() const;
  [[nodiscard]] std::vector<std::string> tiles() const;  ///< Their names, sorted.

 private:
  friend class Context;
  std::shared_ptr<detail::Map> map_;
};

}  // namespace voxreg
