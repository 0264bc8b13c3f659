#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include <Eigen/Core>

namespace voxreg {

enum class Scalar { Float32, Float64 };

enum class Memory {
  Host,  ///< Pageable or pinned.
  /// On the context's GPU, or managed; aligned to 4 bytes. It is read after the work already on the
  /// context's stream or, if the context has a private one, on the default stream.
  Device,
};

/// Points that the caller owns, in metres. A call has finished reading them when it returns.
struct PointView {
  const void* data = nullptr;  ///< The first point's x.
  std::size_t count = 0;
  std::ptrdiff_t point_stride = 3 * sizeof(float);  ///< Bytes from one point to the next.
  std::ptrdiff_t component_stride = sizeof(float);  ///< Bytes from x to y, and from y to z.
  Scalar scalar = Scalar::Float32;
  Memory memory = Memory::Host;
  const std::int32_t* indices = nullptr;  ///< Lives in `memory`, like `data`.
  /// If set, even to 0, only the points that so many `indices` name are used.
  std::optional<std::size_t> index_count = std::nullopt;
  /// If not null, when each of the `count` points was measured, in seconds from the moment that the
  /// scan's pose refers to. Lives in `memory`. See `CloudOptions::velocity`.
  const float* times = nullptr;
  std::ptrdiff_t time_stride = sizeof(float);  ///< Bytes from one time to the next.
  /// `attribute_count` adjacent values for each of the `count` points, such as an intensity, which
  /// follow their points through the filters. Lives in `memory`.
  const float* attributes = nullptr;
  int attribute_count = 0;
  std::ptrdiff_t attribute_stride =
      sizeof(float);  ///< Bytes from one point's values to the next's.
};

/// Views `count` points whose x, y and z are adjacent, with `values_per_point` values from one
/// point to the next: 3 when packed, 4 for KITTI's x, y, z, intensity.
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
