#include "cli/drive.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include <voxreg/errors.hpp>
#include <voxreg/io.hpp>

#include "cli/files.hpp"
#include "cli/interruption.hpp"
#include "cli/messages.hpp"
#include "cli/progress_bar.hpp"
#include "cli/subcommands.hpp"
#include "cli/trajectory_svg.hpp"
#include "io/atomic_file.hpp"
#include "io/sequence/sequence_state.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

io::Sequence open_drive(const DriveFlags& flags, std::vector<fs::path> inputs,
                        std::vector<fs::path> outputs, const fs::path& poses) {
  if (!flags.calib.empty() && flags.poses.empty() && !flags.camera_poses)
    throw InvalidArgument("--calib needs --poses or --camera-poses");
  if (flags.camera_poses && flags.calib.empty())
    throw InvalidArgument("--camera-poses needs --calib");
  if (!flags.svg.empty()) io::check_writable(flags.svg);
  inputs.insert(inputs.end(), {flags.poses, flags.calib});
  outputs.insert(outputs.begin(), poses);
  outputs.emplace_back(flags.svg);
  return open_sequence(flags.folder, flags.input, outputs, std::move(inputs));
}

/// The least turn of the first scan that puts z against gravity, as the first scans and samples
/// show it.
Pose level_first_pose(const DriveFlags& flags, const OdometryOptions& options) {
  constexpr std::size_t kScans = 100;
  Odometry trial(options, flags.registration.context_options());
  Tracking last;
  for (const io::Scan& scan : io::Sequence(flags.folder, flags.input)) {
    if (scan.index == kScans) break;
    last = scan.add_to(trial).tracking.value_or(last);
  }
  if (!last.imu_fault.empty())
    throw InvalidArgument("--level cannot use the IMU, since " + last.imu_fault);
  if (last.gravity.isZero())
    throw InvalidArgument(
        "--level needs an IMU with an accelerometer, and its samples for the first scans");
  return Pose(Eigen::Quaterniond::FromTwoVectors(last.gravity, -Eigen::Vector3d::UnitZ()));
}

}  // namespace

Drive::Drive(const DriveFlags& flags, const fs::path& poses, std::vector<fs::path> inputs,
             std::vector<fs::path> outputs)
    : flags_(flags),
      sequence_(open_drive(flags, std::move(inputs), std::move(outputs), poses)),
      output_(poses),
      notes_(sequence_.warnings()) {
  const io::Recording& recording = io::SequenceAccess::state(sequence_).recording;
  if (recording.is_one_cloud())
    throw FileError(flags.folder, "it is not a folder of scans or a bag");
  report_.scans = sequence_.size();
  if (!flags.poses.empty()) truth_.emplace(flags.poses, flags.calib, recording);
  if (!flags.calib.empty()) report_.T_camera_lidar = io::read_calibration(flags.calib);
}

OdometryOptions Drive::options() const {
  OdometryOptions options = sequence_.odometry_options();
  options.max_speed = flags_.odometry.max_speed;
  options.map_radius = flags_.odometry.map_radius;
  options.registration = flags_.registration.options();
  if (flags_.level) options.T_map_first = level_first_pose(flags_, options);
  return options;
}

void Drive::follow_scans(const std::function<Result(const io::Scan&)>& add, const char* title,
                         const char* cause) {
  Interruption::watch();
  ProgressBar progress(title, sequence_.size());
  for (const io::Scan& scan : sequence_) {
    if (Interruption::requested()) break;
    warn_of(scan, "using the predicted pose", progress);
    notes_.insert(notes_.end(), scan.warnings.begin(), scan.warnings.end());
    if (!scan.error.empty()) notes_.push_back(scan.error);
    report_.deskewed += scan.times.empty() ? 0 : 1;
    const auto start = std::chrono::steady_clock::now();
    const Result result = add(scan);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    report_.frame_ms.push_back(time.count());
    pose_times_.push_back(scan.time);
    if (const std::string news = record(result, scan, progress); !news.empty())
      progress.warn(notes_.emplace_back(news));
    // Do not overwrite an existing trajectory until at least one pose is more than a prediction.
    if (report_.bridged.size() < report_.poses.size()) write_rows();
    progress.advance();
  }
  output_.close();
  if (report_.poses.size() < report_.scans)
    notes_.push_back("interrupted after " + std::to_string(report_.poses.size()) + " of " +
                     std::to_string(report_.scans) + " scans");
  if (rows_written_ > 0) return;
  Interruption::pass_on();
  throw FileError(flags_.folder, cause);
}

std::string Drive::record(const Result& result, const io::Scan& scan, ProgressBar& progress) {
  const std::size_t frame = scan.index;
  const std::string file = scan.name.string();
  const bool was_outside = frame > 0 && report_.tracking.back().outside_map;
  const bool had_imu = frame == 0 || report_.tracking.back().imu_fault.empty();
  const Tracking& tracking = report_.tracking.emplace_back(result.tracking.value_or(Tracking{}));
  report_.poses.push_back(result.T_target_source);
  if (had_imu && !tracking.imu_fault.empty())
    progress.warn(notes_.emplace_back(file + ": the IMU is not used from here on, since " +
                                      tracking.imu_fault));
  if (tracking.restarted) return file + ": tracking restarts; the trajectory is broken here";
  if (result.converged()) return was_outside ? file + ": back in the map" : "";
  const char* status = scan.error.empty() ? to_string(result.status) : "unreadable";
  report_.bridged.push_back({frame, file, status});
  if (tracking.outside_map) return was_outside ? "" : file + ": outside the map; using odometry";
  return scan.error.empty() ? file + ": " + status + "; using the predicted pose" : "";
}

Pose Drive::frame_of_rows() const {
  return flags_.camera_poses ? report_.T_camera_lidar : Pose::Identity();
}

void Drive::write_rows() {
  std::vector<Pose>& poses = report_.poses;
  // Scans before the first good one have no pose of their own, and that one's is the best at hand.
  if (rows_written_ == 0) std::fill(poses.begin(), poses.end() - 1, poses.back());
  const Pose T_camera_lidar = frame_of_rows();
  std::string rows;
  for (; rows_written_ < poses.size(); ++rows_written_) {
    Pose pose = poses[rows_written_];
    if (flags_.camera_poses) pose = T_camera_lidar * pose * T_camera_lidar.inverse();
    rows += flags_.format == RowFormat::Tum ? io::tum_row(pose_times_[rows_written_], pose)
                                            : io::kitti_row(pose);
  }
  output_.append(rows);
}

void Drive::match_ground_truth() {
  for (std::size_t i = 0; truth_ && i < report_.poses.size(); ++i) {
    const std::optional<Pose> pose = truth_->pose_of(i, pose_times_[i]);
    if (!pose) continue;
    report_.reference.push_back(*pose);
    report_.scored.push_back(report_.poses[i]);
  }
  const std::size_t lacking = report_.poses.size() - report_.scored.size();
  if (truth_ && lacking > 0)
    warn(flags_.poses + ": the errors leave out " + std::to_string(lacking) +
         " scans with no pose");
}

int Drive::finish(std::optional<MapReport> map) {
  for (std::size_t i = 0; map && i < map->scans.size(); ++i)
    report_.poses.at(i) = map->scans[i].T_map_sensor;
  report_.map = std::move(map);
  match_ground_truth();
  if (!flags_.svg.empty()) {
    io::write_atomically(flags_.svg, trajectory_svg(flags_.folder, {"estimate", report_.poses},
                                                    {"ground truth", report_.reference}));
  }
  (flags_.json ? print_drive_json : print_drive_text)(report_);
  const auto is_degraded = [](const Tracking& tracking) {
    return tracking.state == TrackingState::Degraded;
  };
  if (const auto count =
          std::count_if(report_.tracking.begin(), report_.tracking.end(), is_degraded)) {
    warn(std::to_string(count) + " of " + std::to_string(report_.poses.size()) +
         " scans left a direction free, or were blurred by a jolt; their poses are less certain");
  }
  if (report_.poses.size() < report_.scans)
    warn("interrupted; " + flags_.output + " holds the poses so far");
  Interruption::pass_on();
  return report_.bridged.empty() && !sequence_.is_damaged() ? kExitSuccess : kExitNotConverged;
}

}  // namespace voxreg::cli
