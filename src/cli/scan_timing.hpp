#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cli/flags.hpp"
#include "cli/scan_source.hpp"
#include "io/sweep_clock.hpp"

namespace voxreg::cli {

/// The flags that say when scans and their points were taken.
struct TimingFlags {
  /// `stamp_help` says what `--stamp` places in the sweep.
  void declare(CLI::App& app, const char* stamp_help);

  /// The file of the scans' times, or an empty path if they come from a bag or from the period.
  [[nodiscard]] std::filesystem::path times_file(const ScanSource& scans) const;
  /// Each scan's time in seconds, from one of those three.
  [[nodiscard]] std::vector<double> read_stamps(const ScanSource& scans) const;
  /// The usual number of seconds between these stamps.
  [[nodiscard]] double period_of(const std::vector<double>& stamps) const;

  std::string times;
  double period = 0.1;
  bool no_deskew = false;
  io::TimeUnit unit = io::TimeUnit::Auto;
  io::StampPlace stamp = io::StampPlace::Auto;
  std::function<bool()> period_is_given = [] { return false; };
};

}  // namespace voxreg::cli
