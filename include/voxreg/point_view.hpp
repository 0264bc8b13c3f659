#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include <Eigen/Core>

#include <voxreg/detail/require_cxx17.hpp>

namespace voxreg {

enum class Scalar { Float32, Float64 };

enum class Memory {
  Host,  ///< Pageable or pinned host memory. A GPU treats managed memory as `Device`.
  /// Memory on the context's GPU, or managed memory, aligned to 4 bytes. Reads are ordered after
  /// the work queued on the context's stream, or on the default stream if the context's is private.
  Device,
};

/// A non-owning view of points, in metres. The memory is not read after a call returns.
struct PointView {
  const void* data = nullptr;  ///< The first point's x.
  std::size_t count = 0;
  std::ptrdiff_t point_stride = 3 * sizeof(float);  ///< Bytes from one point to the next.
  std::ptrdiff_t component_stride = sizeof(float);  ///< Bytes from x to y, and from y to z.
  Scalar scalar = Scalar::Float32;
  Memory memory = Memory::Host;
  const std::int32_t* indices = nullptr;  ///< Points to use. Stored in `memory`, like `data`.
  /// The length of `indices`. If it is set, even to 0, only the listed points are used.
  std::optional<std::size_t> index_count = std::nullopt;
  /// Optional timestamps of the `count` points, for deskewing with `CloudOptions::velocity`. They
  /// are in seconds from the moment that the scan's pose refers to, and are stored in `memory`.
  const float* times = nullptr;
  std::ptrdiff_t time_stride = sizeof(float);  ///< Bytes from one time to the next.
  /// Optional values, such as intensity, that the filters carry along: `attribute_count` adjacent
  /// floats for each of the `count` points, stored in `memory`.
  const float* attributes = nullptr;
  int attribute_count = 0;
  /// Bytes from one point's attributes to the next point's.
  std::ptrdiff_t attribute_stride = sizeof(float);
};

/// Returns a view of `count` points whose x, y and z are adjacent. `values_per_point` is the stride
/// in elements: 3 when packed, 4 for KITTI's x, y, z, intensity.
template <typename T>
PointView view(const T* data, std::size_t count, std::size_t values_per_point = 3,
               Memory memory = Memory::Host) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "coordinates are float or double");
  PointView points;
  points.data = data;
  points.count = count;
  points.point_stride = static_cast<std::ptrdiff_t>(values_per_point * sizeof(T));
  points.component_stride = sizeof(T);
  points.scalar = std::is_same_v<T, float> ? Scalar::Float32 : Scalar::Float64;
  points.memory = memory;
  return points;
}

/// Views a vector of `Eigen::Vector3f`, `Vector4f`, `Vector3d` or `Vector4d`.
template <typename T, int Rows, int Layout, typename Allocator>
PointView view(const std::vector<Eigen::Matrix<T, Rows, 1, Layout>, Allocator>& points) {
  static_assert(Rows >= 3, "a point has x, y and z");
  return view<T>(points.empty() ? nullptr : points.front().data(), points.size(), Rows);
}

}  // namespace voxreg
