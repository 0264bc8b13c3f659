#pragma once

#include <memory>

#include <voxreg/detail/sizes.hpp>
#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/result.hpp>

#include "pipeline/call_scope.hpp"

namespace voxreg::detail {

template <typename T>
using SharedBuffer = std::shared_ptr<const Buffer<T>>;

template <typename T>
SharedBuffer<T> allocate_shared(const Engine& engine, std::size_t size) {
  return std::make_shared<Buffer<T>>(engine.allocate<T>(size));
}

/// The data behind a `PreparedCloud`. A copy shares every buffer.
struct Cloud {
  int device = Engine::kHost;
  CloudOptions options = sized(CloudOptions());
  PointCounts counts;
  /// In input order, relative to `origin`.
  SharedBuffer<core::Point> points = std::make_shared<Buffer<core::Point>>();
  std::uint32_t attribute_count = 0;
  SharedBuffer<float> attributes = std::make_shared<Buffer<float>>();
  SharedBuffer<core::Normal> normals;  ///< Null unless they were estimated.
  /// Set by the caller or by normal estimation. If null, they are estimated as `options` says.
  SharedBuffer<core::Sym3> given_covariances;
  /// Zero for float input, so that neighbour tests use the caller's exact coordinates.
  core::Vec3d origin{};
  core::Vec3f pivot{};   ///< The median of sampled points, relative to `origin`.
  float radius = 0.0F;   ///< About 90% of the points are within this distance of the pivot.
  core::Sym3 spread{};   ///< The mean of a a' over those points, where a = point - pivot.
  core::Sym3 scatter{};  ///< The same about their mean, which unlike the pivot lies in their plane.
  std::shared_ptr<const std::vector<core::Vec3f>> samples;  ///< The sampled points, or null.
  std::shared_ptr<LazyValue> tree = std::make_shared<LazyValue>();
  std::shared_ptr<LazyValue> covariances = std::make_shared<LazyValue>();
  std::shared_ptr<LazyValue> patches = std::make_shared<LazyValue>();  ///< For support.
  std::shared_ptr<LazyValue> kept_map = std::make_shared<LazyValue>();

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(points->size()); }
  /// The pivot in the caller's frame.
  [[nodiscard]] core::Vec3d centre() const { return origin + pivot.as<double>(); }

  /// A cloud with this one's options, counts, origin and pivot, and other points.
  [[nodiscard]] Cloud with(Buffer<core::Point> new_points, Buffer<float> new_attributes) const;
  /// The same, with `size` uninitialised points.
  [[nodiscard]] Cloud blank(const Engine& engine, std::uint32_t size) const;
  /// A view of the points, transformed by `T_frame_cloud`, as the input of another step.
  [[nodiscard]] core::PointInput as_input(const Pose& T_frame_cloud = Pose::Identity()) const;
};

/// Filters and downsamples. The caller has validated the view and the options. `path` is on the
/// host.
Cloud prepare_cloud(CallScope& call, const PointView& view, const CloudOptions& options,
                    const core::SweepPath& path = {});

/// Sets a non-empty cloud's pivot, radius and spread from its points.
void relocate(Engine& engine, Cloud& cloud);

/// Downloads each point's index in the input.
std::vector<std::int32_t> input_indices(Engine& engine, const Cloud& cloud);

/// Keeps the points whose score is at most `limit`, with their attributes, normals and covariances.
Cloud keep_scored(Engine& engine, const Cloud& cloud, const Buffer<float>& scores, double limit);

}  // namespace voxreg::detail
