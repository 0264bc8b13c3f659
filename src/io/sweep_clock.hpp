#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <voxreg/io.hpp>

namespace voxreg::io {

enum class TimeUnit : std::uint8_t { Auto, Seconds, Milli, Micro, Nano, Period };
/// The moment of its sweep that a scan's stamp marks.
enum class StampPlace : std::uint8_t { Auto, Start, Middle, End };

struct SweepTimes {
  double middle = 0;           ///< The middle of the sweep, on the clock of the scans' stamps.
  std::vector<float> offsets;  ///< Each point's seconds from that middle, or none.
};

/// Turns the per-point times of successive scans, as files hold them, into seconds from the middle
/// of each sweep. docs/tracking.md gives the rules.
class SweepClock {
 public:
  /// `period` is the usual number of seconds between scans.
  explicit SweepClock(double period, TimeUnit unit = TimeUnit::Auto,
                      StampPlace place = StampPlace::Auto);

  /// `stamp` is the scan's own time. There are no offsets if the scan has no times, or if they do
  /// not fit the period in any unit. The middles increase.
  SweepTimes next(const CloudFile& scan, double stamp);

 private:
  [[nodiscard]] std::optional<double> seconds_per_unit(double first, double last,
                                                       bool in_seconds) const;
  [[nodiscard]] double stated_shift() const;
  double middle_of(double first, double last, double stamp);

  double period_;
  TimeUnit unit_;
  StampPlace place_;
  double duration_;          ///< Of a whole sweep.
  bool seen_whole_ = false;  ///< Whether a sweep has lasted about a period.
  double shift_;             ///< From the last stamp to its sweep's middle.
  /// The last sweep's middle on the points' clock, less its stamp unless the times are offsets.
  std::optional<double> lead_;
  std::optional<double> last_middle_;
};

}  // namespace voxreg::io
