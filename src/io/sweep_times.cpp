#include "io/sweep_times.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace voxreg::io {
namespace {

std::optional<double> seconds_per_unit(double first, double last, double period) {
  const auto fits = [&](double unit) {
    const double sweep = (last - first) * unit;
    return sweep >= period / 100.0 && sweep <= 2.0 * period;
  };
  if (fits(1.0)) return 1.0;
  if (first >= 0.0 && last <= 1.0 && last - first > 0.9) return period;
  for (const double unit : {1e-3, 1e-6, 1e-9}) {
    if (fits(unit)) return unit;
  }
  return std::nullopt;
}

}  // namespace

std::vector<float> sweep_times(const CloudFile& scan, double period) {
  // Drivers leave the stamp of a missing return at 0, however large the others are.
  const auto is_measured = [&](std::size_t i) {
    const double x = scan.doubles.empty() ? scan.floats[4 * i] : scan.doubles[4 * i];
    return std::isfinite(x) && std::isfinite(scan.stamps[i]);
  };
  double first = std::numeric_limits<double>::infinity();
  double last = -first;
  for (std::size_t i = 0; i < scan.stamps.size(); ++i) {
    if (!is_measured(i)) continue;
    first = std::min(first, scan.stamps[i]);
    last = std::max(last, scan.stamps[i]);
  }
  const std::optional<double> unit = seconds_per_unit(first, last, period);
  if (!unit) return {};
  std::vector<float> times(scan.stamps.size(), 0.0F);
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!is_measured(i)) continue;
    times[i] = static_cast<float>((scan.stamps[i] - first - (last - first) / 2.0) * *unit);
  }
  return times;
}

}  // namespace voxreg::io
