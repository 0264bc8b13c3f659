#pragma once

#include <memory>

#include <voxreg/options.hpp>
#include <voxreg/point_view.hpp>
#include <voxreg/result.hpp>

#include "pipeline/call.hpp"

namespace voxreg::detail {

/// What a `PreparedCloud` refers to. A copy shares every buffer.
struct Cloud {
  int device = Engine::kHost;
  CloudOptions options;
  PointCounts counts;
  /// In input order, relative to `origin`.
  std::shared_ptr<const Buffer<core::Point>> points = std::make_shared<Buffer<core::Point>>();
  /// Zero for float input, whose neighbour tests must see the caller's own bits.
  core::Vec3d origin{};
  core::Vec3f pivot{};  ///< A place amid the points, relative to `origin`.
  float radius = 0.0F;  ///< About nine in ten points are this near to the pivot.
  core::Sym3 spread{};  ///< The mean of a a' over those points, for arms a from the pivot.
  std::shared_ptr<Lazy> tree = std::make_shared<Lazy>();
  std::shared_ptr<Lazy> covariances = std::make_shared<Lazy>();

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(points->size()); }
  /// The pivot in the caller's frame.
  [[nodiscard]] core::Vec3d centre() const { return origin + pivot.as<double>(); }
};

/// Filters and downsamples. The view and the options are valid.
Cloud prepare_cloud(Call& call, const PointView& view, const CloudOptions& options);

}  // namespace voxreg::detail
