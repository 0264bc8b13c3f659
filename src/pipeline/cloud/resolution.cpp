#include "pipeline/cloud/resolution.hpp"

#include <algorithm>
#include <cmath>

#include <voxreg/detail/option_fields.hpp>
#include <voxreg/detail/quantile.hpp>

#include "pipeline/cloud/neighbors.hpp"

namespace voxreg::detail {

namespace {

/// The median over the cloud of a point's mean distance to its four nearest others.
double spacing_of(CallScope& call, const Cloud& cloud) {
  Engine& engine = call.engine();
  const auto distances = engine.allocate<float>(cloud.size());
  engine.search(
      tree_of(call, cloud),
      core::MeanDistanceSearch{{cloud.size()}, std::min(cloud.size(), 5U), distances.data()});
  return median(engine.to_host(distances));
}

}  // namespace

double suggest_resolution(CallScope& call, const Cloud& target, const Cloud& source) {
  // The smaller cloud should be this many voxels in radius, so that its shapes are resolved.
  constexpr double kVoxelsInRadius = 22;
  // But a voxel must be this many spacings wide, so that it has enough points for a distribution.
  constexpr double kSpacingsInVoxel = 3.5;
  const double radius = std::min(target.radius, source.radius);
  if (target.size() == 0 || source.size() == 0 || !(radius > 0)) return MapOptions{}.resolution;
  const double spacing = std::max(spacing_of(call, target), spacing_of(call, source));
  const double resolution =
      std::clamp(kSpacingsInVoxel * spacing, radius / kVoxelsInRadius, radius / 2);
  // Round to two digits, so that the number can be typed.
  const double scale = std::pow(10.0, 1 - std::floor(std::log10(resolution)));
  return std::clamp(std::round(resolution * scale) / scale, kShortest, kLongest);
}

}  // namespace voxreg::detail
