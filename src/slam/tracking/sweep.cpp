#include "slam/tracking/sweep.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include <voxreg/errors.hpp>

#include <voxreg/detail/quantile.hpp>
#include <voxreg/detail/sizes.hpp>

#include "api/context_state.hpp"
#include "api/validation.hpp"
#include "pipeline/cloud/resolution.hpp"
#include "pipeline/cloud/staged_input.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::slam {

namespace {

/// The points as they are, with their times as attributes.
PointView with_times(PointView scan) {
  scan.attributes = scan.times;
  scan.attribute_count = scan.times != nullptr ? 1 : 0;
  scan.attribute_stride = scan.time_stride;
  scan.times = nullptr;
  return scan;
}

CloudOptions ranges_of(const CloudOptions& filter) {
  CloudOptions ranges;
  ranges.min_range = filter.min_range;
  ranges.max_range = filter.max_range;
  return detail::sized(ranges);
}

/// The usable ones of those. This reads device memory too.
PreparedCloud unmoved(Context& context, const PointView& scan, const CloudOptions& filter) {
  return context.prepare(with_times(scan), ranges_of(filter));
}

/// About a thousand of the scan's points.
PreparedCloud sample_of(Context& context, PointView scan, const CloudOptions& filter) {
  detail::validate(scan, "the view");
  if (!scan.index_count) {
    // An odd step does not fall in with the rows of an organised cloud.
    const std::size_t step = scan.count / 1000 | 1U;
    scan.count /= step;
    scan.point_stride *= static_cast<std::ptrdiff_t>(step);
    scan.time_stride *= static_cast<std::ptrdiff_t>(step);
  }
  return unmoved(context, scan, filter);
}

/// The times of such points. A scan in host memory needs no visit to the GPU.
std::vector<float> sample_times(Context& context, const PointView& scan,
                                const CloudOptions& filter) {
  if (!detail::is_on_host(detail::ContextAccess::engine(context), scan))
    return context.attributes(sample_of(context, scan, filter));
  detail::validate(scan, "the view");
  const core::PointInput input = detail::describe_input(with_times(scan), ranges_of(filter), {});
  std::vector<float> times;
  for (std::uint32_t i = 0; i < input.size; i += input.size / 500 | 1U) {
    if (input.classify(i) == core::kKept) times.push_back(input.attribute(i, 0));
  }
  return times;
}

}  // namespace

Sweep sweep_of(Context& context, const PointView& scan, double stamp, const CloudOptions& filter,
               double period) {
  constexpr double kStrayShare = 0.02;
  constexpr double kLongestSweep = 4;
  if (scan.times == nullptr) return {scan, stamp};
  std::vector<float> times = sample_times(context, scan, filter);
  times.erase(std::remove_if(times.begin(), times.end(), [](float t) { return !std::isfinite(t); }),
              times.end());
  if (times.empty()) return {scan, stamp};
  const double first = detail::quantile(times, kStrayShare);
  const double last = detail::quantile(times, kStrayShare, std::greater<>());
  const Sweep sweep{scan, stamp, (first + last) / 2, (last - first) / (2 - 4 * kStrayShare)};
  const bool too_long = last - first > std::max(kLongestSweep, 2 * period);
  if (!too_long && std::abs(sweep.to_middle) <= std::max({1.0, last - first, period})) return sweep;
  std::ostringstream message;
  message << "PointView::times must be in seconds from the scan's own time, but they run from "
          << first << " to " << last << "; they look like "
          << (too_long ? "milliseconds or a smaller unit" : "absolute times");
  throw InvalidArgument(message.str());
}

PreparedCloud deskewed(Context& context, const Sweep& sweep, const CloudOptions& options,
                       const State& middle, const ImuWindow& imu, const Pose& T_body_sensor) {
  // Finer than the samples of most IMUs, and a little past both ends.
  constexpr int kStepsEachWay = 24;
  constexpr double kMargin = 1.2;
  std::array<core::SweepPose, 2 * kStepsEachWay + 1> poses{};
  core::SweepPath path;
  const double step = kMargin * sweep.half_duration / kStepsEachWay;
  if (sweep.is_timed() && step > 0) {
    const Pose T_middle_map = (middle.pose() * T_body_sensor).inverse();
    for (const int way : {-1, 1}) {
      State state = middle;
      for (int i = 0; i <= kStepsEachWay; ++i) {
        propagate(state, middle.time + way * i * step, imu);
        const core::PivotPose pose =
            detail::about_pivot(T_middle_map * state.pose() * T_body_sensor, {});
        poses[kStepsEachWay + way * i] = {pose.rotation.as<float>(), pose.position.as<float>()};
      }
    }
    path = {poses.data(), static_cast<std::uint32_t>(poses.size()),
            static_cast<float>(sweep.to_middle - kStepsEachWay * step),
            static_cast<float>(1 / step)};
  }
  detail::validate(sweep.points, "the view");
  return detail::ContextAccess::state(context).make_cloud([&](detail::CallScope& call) {
    return detail::prepare_cloud(call, sweep.points, options, path);
  });
}

std::vector<Eigen::Vector3d> sample_points(Context& context, const PointView& scan,
                                           const CloudOptions& filter) {
  return context.points(sample_of(context, scan, filter));
}

Grain grain_of(Context& context, const PointView& scan, const CloudOptions& filter, double radius) {
  constexpr double kUsualNoise = 0.014;
  const PreparedCloud cloud = unmoved(context, scan, filter);
  auto& state = detail::ContextAccess::state(context);
  const detail::Cloud& points = state.readable(cloud, "the scan");
  return state.run([&](detail::CallScope& call) {
    // A narrow piece may hold a single scan line. A wide one holds more than one surface, so it is
    // believed only up to the noise of a common sensor.
    return Grain{std::max(detail::thickness_of(call, points, radius / 7),
                          std::min(detail::thickness_of(call, points, radius / 3), kUsualNoise)),
                 detail::spacing_of(call, points)};
  });
}

SavedSweep::SavedSweep(Context& context, const Sweep& sweep, const CloudOptions& filter)
    : timing_(sweep) {
  const PreparedCloud cloud = unmoved(context, sweep.points, filter);
  points_ = context.points(cloud);
  times_ = context.attributes(cloud);
}

Sweep SavedSweep::sweep() const {
  Sweep sweep = timing_;
  sweep.points = view(points_);
  sweep.points.times = times_.data();
  return sweep;
}

}  // namespace voxreg::slam
