#include "slam/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <voxreg/errors.hpp>

#include <voxreg/detail/quantile.hpp>
#include <voxreg/detail/twist.hpp>

namespace voxreg::slam {

namespace {

/// The usable points as they are, with their times as attributes. This reads device memory too.
PreparedCloud unmoved(Context& context, PointView scan, const CloudOptions& filter) {
  scan.attributes = scan.times;
  scan.attribute_count = scan.times != nullptr ? 1 : 0;
  scan.attribute_stride = scan.time_stride;
  scan.times = nullptr;
  CloudOptions ranges;
  ranges.min_range = filter.min_range;
  ranges.max_range = filter.max_range;
  return context.prepare(scan, ranges);
}

/// About a thousand of the scan's points.
PreparedCloud sample_of(Context& context, PointView scan, const CloudOptions& filter) {
  // The library checks the whole view before it reads any point, and here it reads none.
  PointView none = scan;
  none.indices = nullptr;
  none.index_count = 0;
  context.prepare(none);
  if (!scan.index_count) {
    // An odd step does not fall in with the rows of an organised cloud.
    const std::size_t step = scan.count / 1000 | 1U;
    scan.count /= step;
    scan.point_stride *= static_cast<std::ptrdiff_t>(step);
    scan.time_stride *= static_cast<std::ptrdiff_t>(step);
  }
  return unmoved(context, scan, filter);
}

}  // namespace

Sweep sweep_of(Context& context, const PointView& scan, double stamp, const CloudOptions& filter,
               double period) {
  constexpr double kStrayShare = 0.02;
  constexpr double kLongestSweep = 4;
  if (scan.times == nullptr) return {scan, stamp};
  std::vector<float> times = context.attributes(sample_of(context, scan, filter));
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

std::optional<double> radius_of(Context& context, const PointView& scan,
                                const CloudOptions& filter) {
  constexpr std::size_t kFewest = 10;
  const std::vector<Eigen::Vector3d> points = context.points(sample_of(context, scan, filter));
  if (points.size() < kFewest) return std::nullopt;
  Eigen::Vector3d centroid = Eigen::Vector3d::Zero();
  for (const Eigen::Vector3d& point : points) centroid += point / points.size();
  std::vector<double> distances;
  distances.reserve(points.size());
  for (const Eigen::Vector3d& point : points) distances.push_back((point - centroid).norm());
  return detail::median(distances);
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

Pose SweepMotion::after(double seconds) const {
  return detail::se3_exp((velocity + acceleration * (seconds / 2)) * seconds);
}

}  // namespace voxreg::slam
