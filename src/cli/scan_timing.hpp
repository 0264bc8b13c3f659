#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "io/sweep_clock.hpp"

namespace voxreg::cli {

enum class RowFormat : std::uint8_t { Kitti, Tum };

/// The flags that say when a folder's scans and their points were taken, and how poses are written.
struct TimingFlags {
  /// `stamp_help` says what `--stamp` places in the sweep.
  void declare(Arguments given, const char* stamp_help);

  /// The file of the scans' times, or an empty path if they come from the period.
  [[nodiscard]] std::filesystem::path times_file(const std::string& folder) const;
  /// Each scan's time in seconds, from that file or from the period.
  [[nodiscard]] std::vector<double> read_stamps(
      const std::string& folder, const std::vector<std::filesystem::path>& scans) const;
  /// The usual number of seconds between these stamps.
  [[nodiscard]] double period_of(const std::vector<double>& stamps) const;

  RowFormat format = RowFormat::Kitti;
  std::string times;
  double period = 0.1;
  bool no_deskew = false;
  io::TimeUnit unit = io::TimeUnit::Auto;
  io::StampPlace stamp = io::StampPlace::Auto;
  std::function<bool()> period_is_given;
};

}  // namespace voxreg::cli
