#include "cli/scan_timing.hpp"

#include <numeric>

#include <voxreg/detail/quantile.hpp>
#include <voxreg/errors.hpp>

#include "cli/flags.hpp"
#include "io/pose_file.hpp"

namespace voxreg::cli {

namespace fs = std::filesystem;

void TimingFlags::declare(CLI::App& app, const char* stamp_help) {
  using io::StampPlace;
  using io::TimeUnit;
  period_is_given = [&app] { return is_given(app, "--period"); };
  add_text(app, "--times", "FILE", times,
           "Each scan's time in seconds; by default a times.txt beside the folder");
  add_number(app, "--period", "S", period, detail::kLength,
             "Seconds between scans, in place of a file of times");
  app.add_flag("--no-deskew", no_deskew, "Ignore per-point times");
  add_choice<TimeUnit>(app, "--time-unit", unit,
                       {{"auto", TimeUnit::Auto},
                        {"s", TimeUnit::Seconds},
                        {"ms", TimeUnit::Milli},
                        {"us", TimeUnit::Micro},
                        {"ns", TimeUnit::Nano},
                        {"period", TimeUnit::Period}},
                       "Of the per-point times");
  add_choice<StampPlace>(app, "--stamp", stamp,
                         {{"auto", StampPlace::Auto},
                          {"start", StampPlace::Start},
                          {"middle", StampPlace::Middle},
                          {"end", StampPlace::End}},
                         stamp_help);
}

fs::path TimingFlags::times_file(const ScanSource& scans) const {
  if (period_is_given() && !times.empty())
    throw InvalidArgument("give --times or --period, not both");
  if (period_is_given() || !times.empty() || scans.bag() != nullptr) return times;
  const fs::path beside = (scans.path() / "../times.txt").lexically_normal();
  std::error_code ignored;
  return fs::is_regular_file(beside, ignored) ? beside : fs::path();
}

std::vector<double> TimingFlags::read_stamps(const ScanSource& scans) const {
  if (const fs::path file = times_file(scans); !file.empty())
    return io::read_scan_times(file, scans.names());
  if (scans.bag() != nullptr && !period_is_given()) return scans.bag()->stamps;
  std::vector<double> stamps(scans.names().size());
  // Dividing by the rate gives 0.3 where multiplying gives 0.30000000000000004.
  for (std::size_t i = 0; i < stamps.size(); ++i)
    stamps[i] = static_cast<double>(i) / (1.0 / period);
  return stamps;
}

double TimingFlags::period_of(const std::vector<double>& stamps) const {
  if (stamps.size() < 2) return period;
  std::vector<double> gaps(stamps.size());
  std::adjacent_difference(stamps.begin(), stamps.end(), gaps.begin());
  return detail::median<double>({gaps.begin() + 1, gaps.end()});
}

}  // namespace voxreg::cli
