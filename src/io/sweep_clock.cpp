#include "io/sweep_clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <voxreg/detail/quantile.hpp>

namespace voxreg::io {
namespace {

/// Drivers leave the stamp of a missing return at 0, however large the others are.
bool is_measured(const CloudFile& scan, std::size_t i) {
  const double x = scan.doubles.empty() ? scan.floats[4 * i] : scan.doubles[4 * i];
  return std::isfinite(x) && std::isfinite(scan.stamps[i]);
}

/// The first and the last time, without the strays that lie far from all the others.
std::optional<std::pair<double, double>> extent_of(const CloudFile& scan) {
  constexpr double kStrayShare = 0.02;
  std::vector<double> sample;
  for (std::size_t i = 0; i < scan.stamps.size(); i += scan.stamps.size() / 1000 | 1U) {
    if (is_measured(scan, i)) sample.push_back(scan.stamps[i]);
  }
  if (sample.empty()) return std::nullopt;
  const double early = detail::quantile(sample, kStrayShare);
  const double late = detail::quantile(sample, kStrayShare, std::greater<>());
  const double margin = (late - early) / 10;
  std::pair extent(early, late);
  for (std::size_t i = 0; i < scan.stamps.size(); ++i) {
    const double time = scan.stamps[i];
    if (time >= early - margin && time <= late + margin && is_measured(scan, i))
      extent = {std::min(extent.first, time), std::max(extent.second, time)};
  }
  return extent;
}

}  // namespace

SweepClock::SweepClock(double period, TimeUnit unit, StampPlace place)
    : period_(period), unit_(unit), place_(place), duration_(period), shift_(stated_shift()) {}

std::optional<double> SweepClock::seconds_per_unit(double first, double last,
                                                   bool in_seconds) const {
  const double span = last - first;
  if (unit_ != TimeUnit::Auto) {
    const double unit =
        unit_ == TimeUnit::Period ? period_ : std::pow(1e-3, static_cast<int>(unit_) - 1);
    return span > 0 && span * unit <= 2 * period_ ? std::optional(unit) : std::nullopt;
  }
  const auto fits = [&](double unit) {
    return span * unit >= period_ / 100.0 && span * unit <= 2.0 * period_;
  };
  if (fits(1.0)) return 1.0;
  if (in_seconds) return std::nullopt;
  if (first >= 0.0 && last <= 1.0 && span > 0.3) return period_;
  for (const double unit : {1e-3, 1e-6, 1e-9}) {
    if (fits(unit)) return unit;
  }
  return std::nullopt;
}

double SweepClock::stated_shift() const {
  if (place_ == StampPlace::Start) return duration_ / 2;
  return place_ == StampPlace::End ? -duration_ / 2 : 0.0;
}

/// The middle on the points' clock. A sweep may lack returns at either end, so of the middles that
/// its points allow, this is the nearest to what the stamp and the earlier sweeps suggest.
double SweepClock::middle_of(double first, double last, double stamp) {
  const double span = last - first;
  seen_whole_ = seen_whole_ || span > 0.6 * period_;
  duration_ = seen_whole_ && span < 1.3 * period_ ? period_ : span;
  const double half = duration_ / 2;
  const double centre = (first + last) / 2;
  const bool are_offsets = std::abs(centre) <= 2 * period_;
  const double origin = are_offsets ? 0.0 : stamp;
  const bool same_clock = std::abs(centre - origin) <= 2 * period_;
  // A stamp marks the sweep's start, middle or end.
  const double marked = same_clock ? std::round((centre - origin) / half) * half : centre - origin;
  const double slack = std::abs(duration_ - span) / 2;
  const double middle = std::clamp(origin + lead_.value_or(marked), centre - slack, centre + slack);
  lead_ = middle - origin;
  shift_ = place_ != StampPlace::Auto ? stated_shift() : same_clock ? middle - origin : half;
  return middle;
}

SweepTimes SweepClock::next(const CloudFile& scan, double stamp) {
  SweepTimes times;
  const auto extent = extent_of(scan);
  const auto unit = extent ? seconds_per_unit(extent->first, extent->second, scan.stamps_in_seconds)
                           : std::nullopt;
  if (extent && unit) {
    const double middle = middle_of(extent->first * *unit, extent->second * *unit, stamp);
    times.offsets.resize(scan.stamps.size());
    for (std::size_t i = 0; i < scan.stamps.size(); ++i) {
      const double time = scan.stamps[i];
      if (time >= extent->first && time <= extent->second)
        times.offsets[i] = static_cast<float>(time * *unit - middle);
    }
  }
  times.middle = stamp + shift_;
  if (last_middle_ && times.middle <= *last_middle_) times.middle = *last_middle_ + period_ / 100;
  last_middle_ = times.middle;
  return times;
}

}  // namespace voxreg::io
