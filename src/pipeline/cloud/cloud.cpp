#include "pipeline/cloud/cloud.hpp"

#include <algorithm>

#include <voxreg/detail/quantile.hpp>
#include <voxreg/detail/sizes.hpp>

#include "pipeline/cloud/downsampling.hpp"
#include "pipeline/cloud/staged_input.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::Point;
using core::SampleInput;
using core::Vec3d;

std::uint32_t strata_of(const core::PointInput& input) {
  // A large cloud gets enough to show any clump whose search, in no order, would outlast the rest.
  return input.size <= Engine::kFewElements ? 64
                                            : static_cast<std::uint32_t>(std::sqrt(input.size) / 4);
}

/// The strata's points, or none if too many strata found no usable one.
std::vector<Vec3d> if_enough(std::vector<Vec3d> samples, const core::PointInput& input) {
  const auto missing = [](const Vec3d& point) { return std::isinf(point.x); };
  samples.erase(std::remove_if(samples.begin(), samples.end(), missing), samples.end());
  if (samples.size() < std::min(input.size, strata_of(input)) * 3 / 4) samples.clear();
  return samples;
}

std::vector<Vec3d> sample_on_host(const core::PointInput& input) {
  std::vector<Vec3d> samples(strata_of(input));
  const SampleInput task{input, strata_of(input), samples.data()};
  for (std::uint32_t stratum = 0; stratum < samples.size(); ++stratum) task(stratum);
  return if_enough(std::move(samples), input);
}

/// Samples usable points.
std::vector<Vec3d> sample(Engine& engine, const core::PointInput& input) {
  const std::uint32_t strata = strata_of(input);
  const auto found = engine.allocate<Vec3d>(strata);
  engine.run(strata, SampleInput{input, strata, found.data()});
  if (auto samples = if_enough(engine.to_host(found), input); !samples.empty()) return samples;

  const Count usable = engine.classify(input.size, core::SampleUsable{input, 1, nullptr});
  const std::uint32_t step = usable.kept() / strata + 1;
  const auto buffer = engine.allocate<Vec3d>(groups_for(usable.kept(), step));
  engine.emit(usable, core::SampleUsable{input, step, buffer.data()});
  return engine.to_host(buffer);
}

template <typename Measure>
double quantile_of(const std::vector<Vec3d>& samples, double share, const Measure& measure) {
  std::vector<double> values(samples.size());
  std::transform(samples.begin(), samples.end(), values.begin(), measure);
  return detail::quantile(std::move(values), share);
}

/// Estimates the pivot, radius and spread from samples. For double input it also sets the origin.
void locate(Cloud& cloud, const std::vector<Vec3d>& samples, bool doubles) {
  if (samples.empty()) return;
  const Vec3d median{quantile_of(samples, 0.5, [](Vec3d p) { return p.x; }),
                     quantile_of(samples, 0.5, [](Vec3d p) { return p.y; }),
                     quantile_of(samples, 0.5, [](Vec3d p) { return p.z; })};
  if (doubles) cloud.origin = median;
  cloud.pivot = (median - cloud.origin).as<float>();
  auto kept = std::make_shared<std::vector<core::Vec3f>>(samples.size());
  std::transform(samples.begin(), samples.end(), kept->begin(),
                 [&](Vec3d p) { return (p - cloud.origin).as<float>(); });
  cloud.samples = std::move(kept);
  const auto squared_distance = [&](Vec3d p) { return dot(p - median, p - median); };
  double squared_radius = quantile_of(samples, 0.9, squared_distance);
  // The 90th percentile fails if many points are far outliers (no-return markers) or duplicates.
  const double typical = quantile_of(samples, 0.5, squared_distance);
  if (typical > 0) squared_radius = std::min(squared_radius, 100 * typical);
  if (squared_radius == 0) squared_radius = quantile_of(samples, 1.0, squared_distance);
  cloud.radius = static_cast<float>(std::sqrt(squared_radius));
  cloud.spread = {};
  Vec3d sum{};
  double count = 0;
  for (const Vec3d& point : samples) {
    if (squared_distance(point) > squared_radius) continue;
    cloud.spread = cloud.spread + outer((point - median).as<float>()) *
                                      (1.0F / static_cast<float>(samples.size()));
    sum = sum + (point - median);
    ++count;
  }
  const double centring = 1 / std::sqrt(std::max(count, 1.0) * static_cast<double>(samples.size()));
  cloud.scatter = cloud.spread + outer((sum * centring).as<float>()) * -1.0F;
}

Cloud keep_usable(Engine& engine, const core::PointInput& input, const Cloud& like) {
  core::KeepUsable selection{input, like.origin, nullptr, nullptr};
  const Count count = engine.classify(input.size, selection);
  Cloud cloud = like.blank(engine, count.kept());
  count_skipped(count.outcomes, input, cloud.counts);
  selection.points = cloud.points->data();
  selection.attributes = cloud.attributes->data();
  engine.emit(count, selection);
  return cloud;
}

core::PointArrays arrays_of(const Cloud& cloud) {
  return {cloud.points->data(), cloud.attributes->data(),
          cloud.normals ? cloud.normals->data() : nullptr,
          cloud.given_covariances ? cloud.given_covariances->data() : nullptr};
}

}  // namespace

Cloud Cloud::blank(const Engine& engine, std::uint32_t size) const {
  return with(engine.allocate<Point>(size),
              engine.allocate<float>(std::size_t{size} * attribute_count));
}

Cloud Cloud::with(Buffer<Point> new_points, Buffer<float> new_attributes) const {
  Cloud cloud = *this;
  cloud.counts.used = new_points.size();
  cloud.points = std::make_shared<Buffer<Point>>(std::move(new_points));
  cloud.attributes = std::make_shared<Buffer<float>>(std::move(new_attributes));
  cloud.normals = nullptr;
  cloud.given_covariances = nullptr;
  cloud.tree = std::make_shared<LazyValue>();
  cloud.covariances = std::make_shared<LazyValue>();
  cloud.patches = std::make_shared<LazyValue>();
  cloud.kept_map = std::make_shared<LazyValue>();
  return cloud;
}

core::PointInput Cloud::as_input(const Pose& T_frame_cloud) const {
  core::PointInput input{reinterpret_cast<const char*>(points->data()),
                         sizeof(Point),
                         sizeof(float),
                         false,
                         size(),
                         nullptr,
                         size(),
                         0.0,
                         core::kDoubleInfinity};
  input.attributes = reinterpret_cast<const char*>(attributes->data());
  input.attribute_stride = static_cast<std::ptrdiff_t>(attribute_count * sizeof(float));
  input.attribute_count = attribute_count;
  const core::PivotPose place = about_pivot(T_frame_cloud, origin);
  input.placed = !T_frame_cloud.matrix().isIdentity(0) || !within(origin, 0.0);
  input.rotation = place.rotation;
  input.translation = place.position;
  return input;
}

namespace {

Cloud prepared_as(CallScope& call, const PointView& view, const CloudOptions& options,
                  const core::SweepPath& path) {
  Engine& engine = call.engine();
  Cloud empty;
  StagedInput staged = stage_input(call, view, options, path, [&](const core::PointInput& on_host) {
    locate(empty, sample_on_host(on_host), on_host.doubles);
  });
  const core::PointInput& input = staged.input;
  return call.timed(&StageTimes::filter, [&] {
    empty.device = engine.device();
    empty.options = options;
    empty.counts.input = input.size;
    empty.attribute_count = input.attribute_count;
    if (input.size == 0) return empty;
    if (!empty.samples) locate(empty, sample(engine, input), input.doubles);
    if (staged.is_finished)
      return empty.with(std::move(staged.finished), std::move(staged.attributes));
    if (options.downsample == 0) return keep_usable(engine, input, empty);
    return downsample(engine, input, empty, {Eigen::Vector3d::Constant(options.downsample), 1});
  });
}

}  // namespace

Cloud prepare_cloud(CallScope& call, const PointView& view, const CloudOptions& given,
                    const core::SweepPath& path) {
  CloudOptions options = sized(given);
  Cloud cloud = prepared_as(call, view, options, path);
  if (options.min_range != kAuto || cloud.counts.filtered != 1) return cloud;
  // Missing returns come in numbers. A lone point at the origin is real, as the corner of a model.
  options.min_range = 0;
  return prepared_as(call, view, options, path);
}

void relocate(Engine& engine, Cloud& cloud) {
  locate(cloud, sample(engine, cloud.as_input()), false);
}

std::vector<std::int32_t> input_indices(Engine& engine, const Cloud& cloud) {
  const auto tags = engine.allocate<std::int32_t>(cloud.size());
  engine.run(cloud.size(), core::CopyTags{cloud.points->data(), tags.data()});
  return engine.to_host(tags);
}

Cloud keep_scored(Engine& engine, const Cloud& cloud, const Buffer<float>& scores, double limit) {
  core::KeepScored selection{scores.data(), limit, cloud.attribute_count, arrays_of(cloud), {}};
  const Count count = engine.classify(cloud.size(), selection);
  const std::uint32_t size = count.kept();
  if (size == cloud.size()) return cloud;
  Cloud kept = cloud.blank(engine, size);
  kept.counts.filtered += cloud.size() - size;
  if (cloud.normals) kept.normals = allocate_shared<core::Normal>(engine, size);
  if (cloud.given_covariances) kept.given_covariances = allocate_shared<core::Sym3>(engine, size);
  selection.to = arrays_of(kept);
  engine.emit(count, selection);
  // Recompute the pivot, which must lie among the points: only one corner may remain.
  if (size > 0) relocate(engine, kept);
  return kept;
}

}  // namespace voxreg::detail
