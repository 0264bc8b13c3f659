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

/// A map of Gaussian voxels for one registration method, made by `Context::build_map` or
/// `Context::load_map`. For an empty map, build one from an empty cloud.
///
/// It has value semantics: a copy is cheap, and later edits to the original do not affect it. It
/// may outlive its context. Any context of the same backend and device may read it, from any
/// thread, provided that no thread is editing that same object.
class VOXREG_API VoxelMap {
 public:
  VoxelMap() = default;  ///< No voxels.

  [[nodiscard]] std::size_t size() const;  ///< The number of occupied voxels.
  /// Counts the points inserted, minus those of removed tiles. Cropping does not lower the counts.
  [[nodiscard]] PointCounts counts() const;
  [[nodiscard]] Method method() const;
  [[nodiscard]] MapOptions options() const;
  [[nodiscard]] std::vector<std::string> tiles() const;  ///< The tiles' names, sorted.

 private:
  friend class Context;
  std::shared_ptr<detail::Map> map_;
};

}  // namespace voxreg
