// The calls that filter and cluster.

#include "pipeline/cloud/filters.hpp"

#include "api/context_state.hpp"
#include "api/validation.hpp"
#include "pipeline/cloud/clustering.hpp"

namespace voxreg {

using detail::CallScope;
using detail::Cloud;
using detail::validate;

const Cloud& Context::State::surface_for(const PreparedCloud& cloud,
                                         const PreparedCloud* surface) const {
  const Cloud& points = readable(surface != nullptr ? *surface : cloud, "the surface");
  if (points.size() == 0 && cloud.size() > 0) throw InvalidArgument("the surface has no points");
  return points;
}

PreparedCloud Context::voxel_grid(const PreparedCloud& cloud, const VoxelGridOptions& options) {
  const Cloud& points = state().readable(cloud, "the cloud");
  validate(options);
  return state().make_cloud(
      [&](CallScope& call) { return detail::voxel_grid(call, points, options); });
}

PreparedCloud Context::remove_radius_outliers(const PreparedCloud& cloud,
                                              const RadiusOutlierOptions& options,
                                              const PreparedCloud* surface) {
  const Cloud& points = state().readable(cloud, "the cloud");
  const Cloud& around = state().surface_for(cloud, surface);
  validate(options);
  return state().make_cloud([&](CallScope& call) {
    return detail::remove_radius_outliers(call, points, around, options);
  });
}

PreparedCloud Context::remove_statistical_outliers(const PreparedCloud& cloud,
                                                   const StatisticalOutlierOptions& options,
                                                   const PreparedCloud* surface) {
  const Cloud& points = state().readable(cloud, "the cloud");
  const Cloud& around = state().surface_for(cloud, surface);
  validate(options);
  return state().make_cloud([&](CallScope& call) {
    return detail::remove_statistical_outliers(call, points, around, options);
  });
}

PreparedCloud Context::estimate_normals(const PreparedCloud& cloud, const NormalOptions& options,
                                        const PreparedCloud* surface) {
  const Cloud& points = state().readable(cloud, "the cloud");
  const Cloud& around = state().surface_for(cloud, surface);
  validate(options);
  return state().make_cloud(
      [&](CallScope& call) { return detail::estimate_normals(call, points, around, options); });
}

PreparedCloud Context::keep_clusters(const PreparedCloud& cloud, const ClusterOptions& options) {
  const Cloud& points = state().readable(cloud, "the cloud");
  validate(options);
  return state().make_cloud(
      [&](CallScope& call) { return detail::keep_clusters(call, points, options); });
}

Clusters Context::cluster(const PreparedCloud& cloud, const ClusterOptions& options) {
  const Cloud& points = state().readable(cloud, "the cloud");
  validate(options);
  return state().run([&](CallScope& call) { return detail::cluster(call, points, options); });
}

Clusters Context::cluster(const PointView& points, const ClusterOptions& options) {
  validate(points, "the view");
  validate(options);
  return state().run([&](CallScope& call) {
    const Cloud cloud = detail::prepare_cloud(call, points, detail::every_point());
    Clusters clusters = detail::cluster(call, cloud, options);
    if (cloud.size() == points.count && !points.index_count) return clusters;
    std::vector<std::int32_t> labels(points.count, -1);
    const std::vector<std::int32_t> indices = detail::input_indices(call.engine(), cloud);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      labels[static_cast<std::size_t>(indices[i])] = clusters.labels[i];
    }
    clusters.labels = std::move(labels);
    return clusters;
  });
}

}  // namespace voxreg
