#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cli/drive_flags.hpp"
#include "cli/drive_report.hpp"
#include "io/growing_file.hpp"
#include "io/motion_file.hpp"

namespace voxreg::cli {

/// One run of `odometry` or `localize` over a folder of scans or a bag.
class Drive {
 public:
  /// Checks the flags and reads the small files, so that bad input is refused before any work.
  /// `inputs` and `output` are the subcommand's own files, which must not clash with the others.
  Drive(const DriveFlags& flags, std::vector<std::filesystem::path> inputs,
        const std::filesystem::path& output);

  /// All but `registration` is filled in from the flags.
  [[nodiscard]] const OdometryOptions& options() const { return options_; }

  /// Gives the scans to an `Odometry` or a `Localizer` until they end or the user interrupts, and
  /// writes each pose at once. Throws `FileError` with `cause` if no scan gets a good pose.
  template <typename Follower>
  void follow(Follower& follower, Method method, const char* title, const char* cause) {
    for (const io::TimedPose& row : prior_poses_) follower.add_pose(row.pose, row.time);
    for (const io::GyroSample& sample : gyro_) follower.add_gyro(sample.rate, sample.time);
    report_.backend = follower.context().backend();
    report_.method = method;
    follow_scans([&](const PointView& scan, double time) { return follower.add(scan, time); },
                 title, cause);
  }

  /// Draws and reports, and returns the exit code.
  int finish();

 private:
  using AddScan = std::function<Result(const PointView&, double)>;

  void read_outside_motion();
  void follow_scans(const AddScan& add, const char* title, const char* cause);
  /// Adds a result to the report, and returns what the user must be told of it, if anything.
  std::string record(const Result& result, const std::string& read_error);
  void write_rows();

  const DriveFlags& flags_;
  OdometryOptions options_;
  ScanSource source_;
  const std::vector<std::filesystem::path>& scans_ = source_.names();
  std::vector<double> stamps_;      ///< Each scan's own time, in seconds.
  std::vector<double> pose_times_;  ///< The time of each pose so far.
  std::vector<io::TimedPose> prior_poses_;
  std::vector<io::GyroSample> gyro_;
  io::GrowingFile output_;
  std::size_t rows_written_ = 0;
  DriveReport report_;
};

}  // namespace voxreg::cli
