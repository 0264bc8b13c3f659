#include "pipeline/cloud/filters.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/cloud/downsampling.hpp"
#include "pipeline/cloud/neighbors.hpp"

namespace voxreg::detail {

namespace {

using std::uint32_t;

core::Queries queries_of(const Cloud& cloud, const Cloud& surface) {
  if (cloud.points == surface.points) return {cloud.size()};
  return {cloud.size(), cloud.points->data(), (cloud.origin - surface.origin).as<float>()};
}

/// The largest float that is at most `value`.
float round_down(double value) {
  const auto nearest = static_cast<float>(value);
  return nearest <= value ? nearest : std::nextafter(nearest, 0.0F);
}

/// Returns the mean of `scores` plus `deviations` times their sample standard deviation.
double threshold(Engine& engine, const Buffer<float>& scores, double deviations) {
  const auto size = static_cast<uint32_t>(scores.size());
  const uint32_t chunks = groups_for(size, core::SumScores::kChunk);
  const auto sums = engine.allocate<core::ScoreSums>(chunks);
  engine.run(chunks, core::SumScores{scores.data(), size, sums.data()});
  core::ScoreSums total{};
  for (const core::ScoreSums& sum : engine.to_host(sums)) {
    total = {total.scores + sum.scores, total.squares + sum.squares};
  }
  const double mean = total.scores / size;
  const double variance = (total.squares - total.scores * mean) / std::max(size - 1, 1U);
  // Where all scores are alike, the variance is rounding error, and no point is an outlier.
  if (variance <= 1e-12 * mean * mean) return core::kDoubleInfinity;
  return mean + deviations * std::sqrt(variance);
}

}  // namespace

Cloud voxel_grid(CallScope& call, const Cloud& cloud, const VoxelGridOptions& options) {
  if (cloud.size() == 0) return cloud;
  return call.timed(&StageTimes::filter,
                    [&] { return downsample(call.engine(), cloud.as_input(), cloud, options); });
}

Cloud remove_radius_outliers(CallScope& call, const Cloud& cloud, const Cloud& surface,
                             const RadiusOutlierOptions& options) {
  if (cloud.size() == 0) return cloud;
  Engine& engine = call.engine();
  const Tree& tree = tree_of(call, surface);
  return call.timed(&StageTimes::filter, [&] {
    const auto lacking = engine.allocate<float>(cloud.size());
    engine.search(tree, core::CountSearch{
                            queries_of(cloud, surface), round_down(options.radius * options.radius),
                            static_cast<uint32_t>(options.min_neighbors) + 1, lacking.data()});
    return keep_scored(engine, cloud, lacking, 0.0);
  });
}

Cloud remove_statistical_outliers(CallScope& call, const Cloud& cloud, const Cloud& surface,
                                  const StatisticalOutlierOptions& options) {
  if (cloud.size() == 0) return cloud;
  Engine& engine = call.engine();
  const Tree& tree = tree_of(call, surface);
  return call.timed(&StageTimes::filter, [&] {
    const auto spacings = engine.allocate<float>(cloud.size());
    const uint32_t k = std::min(static_cast<uint32_t>(options.neighbors) + 1, surface.size());
    engine.search(tree, core::MeanDistanceSearch{queries_of(cloud, surface), k, spacings.data()});
    return keep_scored(engine, cloud, spacings, threshold(engine, spacings, options.deviations));
  });
}

Cloud estimate_normals(CallScope& call, const Cloud& cloud, const Cloud& surface,
                       const NormalOptions& options) {
  Engine& engine = call.engine();
  Cloud result = cloud;
  result.normals = allocate_shared<core::Normal>(engine, cloud.size());
  result.given_covariances = allocate_shared<core::Sym3>(engine, cloud.size());
  if (cloud.size() == 0) return result;
  const Tree& tree = tree_of(call, surface);
  return call.timed(&StageTimes::covariances, [&] {
    const auto counts = engine.allocate<float>(cloud.size());
    core::Sym3* covariances = result.given_covariances->data();
    // The search includes points exactly at the radius and PCL does not, so shrink it by one ulp.
    const float radius_squared =
        std::nextafter(static_cast<float>(options.radius * options.radius), 0.0F);
    const uint32_t k = std::min(static_cast<uint32_t>(options.neighbors), surface.size());
    engine.search(
        tree,
        core::CovarianceSearch{
            queries_of(cloud, surface), k, radius_squared, 0.0F, {}, covariances, counts.data()});
    const Eigen::Vector3d& viewpoint = options.viewpoint;
    engine.run(
        cloud.size(),
        core::DeriveNormals{cloud.points->data(), counts.data(),
                            core::Vec3d{viewpoint.x(), viewpoint.y(), viewpoint.z()} - cloud.origin,
                            regularizer_of(cloud.options), covariances, result.normals->data()});
    return result;
  });
}

}  // namespace voxreg::detail
