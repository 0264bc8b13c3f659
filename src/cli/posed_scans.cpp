#include "cli/posed_scans.hpp"

#include <utility>

#include <voxreg/detail/twist.hpp>

#include "cli/files.hpp"
#include "cli/progress_bar.hpp"
#include "io/atomic_file.hpp"
#include "io/cloud_format.hpp"
#include "io/motion_file.hpp"
#include "io/pose_file.hpp"
#include "io/scan_folder.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

/// A neighbour says nothing of a sweep's motion if it is more periods away than this, or if the
/// step to it is faster than this many metres a second, as where a trajectory is broken.
constexpr double kFarthestNeighbor = 3.5;
constexpr double kFastestStep = 60.0;

std::vector<float> intensities_of(const io::CloudFile& cloud) {
  std::vector<float> values(cloud.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = cloud.doubles.empty() ? cloud.floats[4 * i + 3]
                                      : static_cast<float>(cloud.doubles[4 * i + 3]);
  }
  return values;
}

}  // namespace

void PosedScanFlags::declare(Arguments arguments) {
  arguments.add_path("--poses", "FILE", poses, "Each scan's pose, one to a row");
  arguments.add_path("--calib", "FILE", calib, "KITTI's calib.txt, if the poses are the camera's");
  timing.declare(arguments, "The moment of its sweep that a scan's pose is at; auto is the middle");
}

PosedScans::PosedScans(const std::string& input, const PosedScanFlags& flags,
                       const std::vector<fs::path>& outputs)
    : flags_(flags), input_(input), files_{input} {
  if (!flags.calib.empty() && flags.poses.empty()) throw InvalidArgument("--calib needs --poses");
  std::error_code ignored;
  const bool is_folder = fs::is_directory(input, ignored);
  if (is_folder && flags.poses.empty()) throw InvalidArgument("a folder of scans needs --poses");
  if (is_folder) files_ = io::list_scans(input);
  io::require_format(files_.front());
  std::vector<fs::path> inputs = files_;
  inputs.insert(inputs.end(), {flags.poses, flags.calib, flags.timing.times_file(input)});
  check_distinct(outputs, std::move(inputs));
  read_poses();
}

void PosedScans::read_poses() {
  if (flags_.poses.empty()) {
    poses_ = {Pose::Identity()};
  } else if (flags_.timing.format == RowFormat::Kitti) {
    poses_ = io::read_scan_poses(flags_.poses, {}, files_);
  } else {
    const std::vector<io::TimedPose> rows = io::read_tum(flags_.poses);
    if (rows.size() != files_.size()) {
      throw FileError(flags_.poses, "has " + std::to_string(rows.size()) + " poses for " +
                                        std::to_string(files_.size()) + " scans");
    }
    for (const io::TimedPose& row : rows) {
      poses_.push_back(row.pose);
      stamps_.push_back(row.time);
    }
  }
  if (flags_.calib.empty()) return;
  T_camera_lidar_ = io::read_calibration(flags_.calib);
  for (Pose& pose : poses_) pose = T_camera_lidar_.inverse() * pose * T_camera_lidar_;
}

bool PosedScans::set_motion(std::size_t scan, double period, CloudOptions& options) const {
  std::vector<std::pair<double, Vector6>> steps;  // Seconds to a neighbour, and the mean velocity.
  for (const std::size_t other : {scan - 1, scan + 1}) {
    if (other >= poses_.size()) continue;
    const double seconds = stamps_[other] - stamps_[scan];
    const Vector6 velocity = detail::se3_log(poses_[scan].inverse() * poses_[other]) / seconds;
    if (std::abs(seconds) <= kFarthestNeighbor * period && velocity.tail<3>().norm() < kFastestStep)
      steps.emplace_back(seconds, velocity);
  }
  if (steps.empty()) return false;
  const auto& [before, early] = steps.front();
  const auto& [after, late] = steps.back();
  options.acceleration.setZero();
  if (steps.size() == 2) options.acceleration = 2 * (late - early) / (after - before);
  options.velocity = early - options.acceleration * (before / 2);
  return true;
}

void PosedScans::for_each(Context& context, CloudOptions options, const char* title,
                          const Visit& visit) {
  const TimingFlags& timing = flags_.timing;
  const io::StampPlace place =
      timing.stamp == io::StampPlace::Auto ? io::StampPlace::Middle : timing.stamp;
  std::optional<io::SweepClock> clock;
  double period = 0;
  bool warned = false;
  ScanReader reader(files_);
  ProgressBar progress(title, files_.size());
  for (std::size_t i = 0; i < files_.size(); ++i) {
    const Scan scan = reader.next();
    const std::vector<float> intensities = intensities_of(scan.cloud);
    PointView points = scan.cloud.view();
    points.attributes = intensities.data();
    points.attribute_count = intensities.empty() ? 0 : 1;

    io::SweepTimes times;
    if (!scan.cloud.stamps.empty() && !timing.no_deskew && files_.size() > 1) {
      if (!clock) {
        if (stamps_.empty()) stamps_ = timing.read_stamps(input_, files_);
        period = timing.period_of(stamps_);
        clock.emplace(period, timing.unit, place);
      }
      times = clock->next(scan.cloud, stamps_[i]);
      if (!times.offsets.empty() && set_motion(i, period, options)) {
        for (float& time : times.offsets) time += static_cast<float>(times.middle - stamps_[i]);
        points.times = times.offsets.data();
        ++deskewed_;
      } else if (!std::exchange(warned, true)) {
        progress.print("voxreg: " + files_[i].string() +
                       ": not deskewed: its times or poses do not fit the scans' period");
      }
    }
    visit(i, scan, context.prepare(points, options));
    progress.advance();
  }
}

void PosedScans::write(const fs::path& path, const std::vector<Pose>& poses) const {
  std::string rows;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    Pose pose = poses[i];
    if (!flags_.calib.empty()) pose = T_camera_lidar_ * pose * T_camera_lidar_.inverse();
    rows += flags_.timing.format == RowFormat::Tum ? io::tum_row(stamps_[i], pose)
                                                   : io::kitti_row(pose);
  }
  io::write_atomically(path, rows);
}

}  // namespace voxreg::cli
