#include "pipeline/cloud.hpp"

#include <algorithm>

#include "pipeline/cell_table.hpp"
#include "pipeline/staged_input.hpp"

namespace voxreg::detail {

namespace {

using core::Point;
using core::SampleInput;
using core::Vec3d;

std::vector<Vec3d> sample(Engine& engine, const PointView& view, const StagedInput& staged,
                          const CloudOptions& options) {
  std::vector<Vec3d> samples(SampleInput::kStrata);
  if (view.memory == Memory::Host) {
    const SampleInput task{describe_input(view, options), samples.data()};
    for (std::uint32_t stratum = 0; stratum < SampleInput::kStrata; ++stratum) task(stratum);
  } else {
    const auto buffer = engine.allocate<Vec3d>(samples.size());
    engine.run(SampleInput::kStrata, SampleInput{staged.input, buffer.data()});
    samples = engine.to_host(buffer);
  }
  const auto missing = [](const Vec3d& point) { return std::isinf(point.x); };
  samples.erase(std::remove_if(samples.begin(), samples.end(), missing), samples.end());
  if (samples.size() >= std::min(staged.input.size, SampleInput::kStrata) * 3 / 4) return samples;

  const std::uint32_t usable =
      engine.classify(staged.input.size, core::SampleUsable{staged.input, 1, nullptr})
          .of[core::kKept];
  const std::uint32_t step = usable / SampleInput::kStrata + 1;
  const auto buffer = engine.allocate<Vec3d>(groups_for(usable, step));
  engine.emit(staged.input.size, core::SampleUsable{staged.input, step, buffer.data()});
  return engine.to_host(buffer);
}

template <typename Measure>
double quantile(const std::vector<Vec3d>& samples, double share, const Measure& measure) {
  std::vector<double> values(samples.size());
  std::transform(samples.begin(), samples.end(), values.begin(), measure);
  const auto place = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), values.begin() + place, values.end());
  return values[static_cast<std::size_t>(place)];
}

/// Sets the origin, pivot and radius.
void locate(Cloud& cloud, const std::vector<Vec3d>& samples, bool doubles) {
  if (samples.empty()) return;
  const Vec3d median{quantile(samples, 0.5, [](Vec3d p) { return p.x; }),
                     quantile(samples, 0.5, [](Vec3d p) { return p.y; }),
                     quantile(samples, 0.5, [](Vec3d p) { return p.z; })};
  if (doubles) cloud.origin = median;
  cloud.pivot = (median - cloud.origin).as<float>();
  const auto squared_distance = [&](Vec3d p) { return dot(p - median, p - median); };
  double squared_radius = quantile(samples, 0.9, squared_distance);
  // More than a tenth may be far strays, such as a sensor's mark for no return; or all one point.
  const double typical = quantile(samples, 0.5, squared_distance);
  if (typical > 0) squared_radius = std::min(squared_radius, 100 * typical);
  if (squared_radius == 0) squared_radius = quantile(samples, 1.0, squared_distance);
  cloud.radius = static_cast<float>(std::sqrt(squared_radius));
  for (const Vec3d& point : samples) {
    if (squared_distance(point) > squared_radius) continue;
    cloud.spread = cloud.spread + outer((point - median).as<float>()) *
                                      (1.0F / static_cast<float>(samples.size()));
  }
}

core::Tally keep_usable(Engine& engine, const core::PointInput& input, Cloud& cloud) {
  core::KeepUsable selection{input, cloud.origin, nullptr};
  const core::Tally tally = engine.classify(input.size, selection);
  cloud.points = std::make_shared<Buffer<Point>>(engine.allocate<Point>(tally.of[core::kKept]));
  selection.points = cloud.points->data();
  engine.emit(input.size, selection);
  return tally;
}

core::Tally downsample(Engine& engine, const core::PointInput& input, Cloud& cloud) {
  const Grouping grouping(engine, input,
                          core::Grid::around(cloud.centre(), cloud.options.downsample, 0.0));
  const core::Tally tally =
      engine.classify(input.size, core::Centroids{grouping.view(), {}, {}, {}});
  const std::uint32_t cells = tally.of[core::kKept];
  cloud.points = std::make_shared<Buffer<Point>>(engine.allocate<Point>(cells));
  const auto ranks = engine.allocate<std::uint32_t>(input.size);
  const auto sums = engine.allocate<core::CentroidSum>(cells);

  const core::Centroids centroids{grouping.view(), ranks.data(), sums.data(), cloud.points->data()};
  engine.emit(input.size, centroids);
  const std::uint32_t batch = engine.batch_size(input.size);
  engine.run(groups_for(input.size, batch), core::SumCentroids{centroids, batch});
  engine.run(cells, core::FinishCentroids{centroids, cloud.origin});
  return tally;
}

}  // namespace

Cloud prepare_cloud(Call& call, const PointView& view, const CloudOptions& options) {
  Engine& engine = call.engine();
  const StagedInput staged = stage_input(call, view, options);
  const core::PointInput& input = staged.input;
  return call.timed(&StageTimes::filter, [&] {
    Cloud cloud;
    cloud.device = engine.device();
    cloud.options = options;
    if (input.size == 0) return cloud;
    locate(cloud, sample(engine, view, staged, options), input.doubles);
    const core::Tally tally = options.downsample > 0 ? downsample(engine, input, cloud)
                                                     : keep_usable(engine, input, cloud);
    check_indices(tally, input);
    cloud.counts = {input.size, tally.of[core::kNonFinite], tally.of[core::kFiltered],
                    tally.of[core::kOutOfRange], cloud.size()};
    return cloud;
  });
}

}  // namespace voxreg::detail
