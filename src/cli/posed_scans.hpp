#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <voxreg/context.hpp>

#include "cli/scan_timing.hpp"

namespace voxreg::cli {

/// The arguments that `map` and `refine` share. An empty path was not given.
struct PosedScanFlags {
  void declare(CLI::App& app);

  std::string poses;
  std::string calib;
  InputFlags input;
  TimingFlags timing;
};

/// Scans with a pose for each, or one cloud. The poses give the motion that deskews.
class PosedScans {
 public:
  /// Reads the small files. `outputs` must not clash with any input.
  PosedScans(const std::string& input, const PosedScanFlags& flags,
             const std::vector<std::filesystem::path>& outputs);

  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return source_.names(); }
  [[nodiscard]] const ScanSource& source() const { return source_; }
  [[nodiscard]] const std::vector<Pose>& poses() const { return poses_; }
  [[nodiscard]] std::size_t deskewed() const { return deskewed_; }

  /// Gets a scan's number, the scan, and that scan prepared with its intensity as an attribute.
  using Visit = std::function<void(std::size_t, const Scan&, const PreparedCloud&)>;
  /// Reads and prepares each scan in turn, and shows progress. An unreadable scan has no points.
  void for_each(Context& context, CloudOptions options, const char* title, const Visit& visit);

  /// Writes other poses for these scans, in the form in which theirs were read.
  void write(const std::filesystem::path& path, const std::vector<Pose>& poses) const;

 private:
  void read_poses();
  /// Returns the period.
  double read_stamps();
  /// Sets the velocity and acceleration at a scan. Returns false if its neighbours do not give
  /// them.
  bool set_motion(std::size_t scan, double period, CloudOptions& options) const;

  const PosedScanFlags& flags_;
  ScanSource source_;
  const std::vector<std::filesystem::path>& files_ = source_.names();
  std::vector<Pose> poses_;
  std::vector<double> row_times_;  ///< Only TUM rows have them.
  std::vector<double> stamps_;     ///< Read when a scan first has times.
  Pose T_camera_lidar_ = Pose::Identity();
  std::size_t deskewed_ = 0;
};

}  // namespace voxreg::cli
