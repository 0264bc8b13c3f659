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
#include "io/pose_file.hpp"
#include "io/text.hpp"

namespace voxreg::cli {
namespace {

namespace fs = std::filesystem;

const DriveFlags& checked(DriveFlags&&) = delete;
const DriveFlags& checked(const DriveFlags& flags) {
  const auto needs = [](bool given, bool other, const char* message) {
    if (given && !other) throw InvalidArgument(message);
  };
  needs(!flags.calib.empty(), !flags.poses.empty() || flags.camera_poses,
        "--calib needs --poses or --camera-poses");
  needs(flags.camera_poses, !flags.calib.empty(), "--camera-poses needs --calib");
  needs(!flags.imu_extrinsic.empty(), !flags.imu.empty() || !flags.input.imu_topic.empty(),
        "--imu-extrinsic needs --imu or --imu-topic");
  needs(!flags.imu.empty(), flags.input.imu_topic.empty(), "give --imu or --imu-topic, not both");
  needs(!flags.prior_extrinsic.empty(), !flags.prior_poses.empty(),
        "--prior-extrinsic needs --prior-poses");
  return flags;
}

std::string seconds_between(double first, double last) {
  std::string text;
  io::append_number(text, first);
  io::append_number(text += " to ", last);
  return text + " s";
}

template <typename Sample>
void check_clock(const std::string& file, const std::vector<Sample>& samples,
                 const std::vector<double>& stamps) {
  if (samples.front().time <= stamps.back() && samples.back().time >= stamps.front()) return;
  throw FileError(
      file, "its times run from " + seconds_between(samples.front().time, samples.back().time) +
                ", but the scans' from " + seconds_between(stamps.front(), stamps.back()) +
                "; give the scans' times on the same clock with --times");
}

}  // namespace

Drive::Drive(const DriveFlags& flags, std::vector<fs::path> inputs, const fs::path& output)
    : flags_(checked(flags)),
      options_(flags.odometry),
      source_(flags.folder, flags.input),
      output_(flags.output) {
  if (source_.is_one_cloud()) throw FileError(flags.folder, "it is not a folder of scans or a bag");
  source_.warn();
  const fs::path times_file = flags.timing.times_file(source_);
  stamps_ = flags.timing.read_stamps(source_);
  const bool has_times =
      !times_file.empty() || (source_.bag() != nullptr && !flags.timing.period_is_given());
  options_.period = has_times ? flags.timing.period_of(stamps_) : flags.timing.period;
  if (!flags.svg.empty()) io::check_writable(flags.svg);
  inputs.insert(inputs.end(), source_.files().begin(), source_.files().end());
  inputs.insert(inputs.end(), {times_file, flags.poses, flags.calib, flags.prior_poses,
                               flags.prior_extrinsic, flags.imu, flags.imu_extrinsic});
  check_distinct({flags.output, output, flags.svg}, std::move(inputs));

  read_outside_motion();
  options_.auto_sizes = flags.registration.leaves_sizes_open();
  report_.scans = scans_.size();
  if (!flags.poses.empty())
    report_.reference = io::read_scan_poses(flags.poses, flags.calib, scans_).poses;
  if (!flags.calib.empty()) report_.T_camera_lidar = io::read_calibration(flags.calib);
}

void Drive::read_outside_motion() {
  if (!flags_.prior_poses.empty()) {
    prior_poses_ = io::read_tum(flags_.prior_poses);
    check_clock(flags_.prior_poses, prior_poses_, stamps_);
  }
  if (!flags_.imu.empty()) {
    gyro_ = io::read_gyro(flags_.imu);
    check_clock(flags_.imu, gyro_, stamps_);
  }
  if (!flags_.input.imu_topic.empty()) {
    gyro_ = source_.bag()->gyro;
    check_clock(flags_.input.imu_topic, gyro_, stamps_);
  }
  if (!flags_.prior_extrinsic.empty())
    options_.T_sensor_body = io::read_pose(flags_.prior_extrinsic);
  if (!flags_.imu_extrinsic.empty()) options_.T_sensor_imu = io::read_pose(flags_.imu_extrinsic);
}

void Drive::follow_scans(const AddScan& add, const char* title, const char* cause) {
  Interruption::watch();
  ScanReader reader(source_);
  io::SweepClock clock(options_.period, flags_.timing.unit, flags_.timing.stamp);
  ProgressBar progress(title, scans_.size());
  bool warned_of_times = false;
  for (std::size_t i = 0; i < scans_.size() && !Interruption::requested(); ++i) {
    Scan scan = reader.next();
    if (flags_.timing.no_deskew) scan.cloud.stamps.clear();
    const io::SweepTimes times = clock.next(scan.cloud, stamps_[i]);
    PointView points = scan.cloud.view();
    if (!times.offsets.empty()) {
      points.times = times.offsets.data();
      ++report_.deskewed;
    } else if (!scan.cloud.stamps.empty() && !std::exchange(warned_of_times, true)) {
      progress.warn(scans_[i].string() + ": not deskewed: its times do not fit the scans' period");
    }

    const auto start = std::chrono::steady_clock::now();
    const Result result = add(points, times.middle);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    report_.frame_ms.push_back(time.count());
    pose_times_.push_back(times.middle);
    if (const std::string news = record(result, scan.error); !news.empty()) progress.warn(news);
    // Do not overwrite an existing trajectory until at least one pose is more than a prediction.
    if (report_.bridged.size() < report_.poses.size()) write_rows();
    progress.advance();
  }
  output_.close();
  if (rows_written_ > 0) return;
  Interruption::pass_on();
  throw FileError(flags_.folder, cause);
}

std::string Drive::record(const Result& result, const std::string& read_error) {
  const std::size_t frame = report_.poses.size();
  const std::string file = scans_[frame].string();
  const bool was_outside = frame > 0 && report_.tracking.back().outside_map;
  const Tracking& tracking = report_.tracking.emplace_back(result.tracking.value_or(Tracking{}));
  report_.poses.push_back(result.T_target_source);
  if (tracking.restarted) return file + ": tracking restarts; the trajectory is broken here";
  if (result.converged()) return was_outside ? file + ": back in the map" : "";
  const char* status = read_error.empty() ? to_string(result.status) : "unreadable";
  report_.bridged.push_back({frame, file, status});
  if (tracking.outside_map) return was_outside ? "" : file + ": outside the map; using odometry";
  return (read_error.empty() ? file + ": " + status : read_error) + "; using the predicted pose";
}

void Drive::write_rows() {
  std::vector<Pose>& poses = report_.poses;
  // Scans before the first good one have no pose of their own, and that one's is the best at hand.
  if (rows_written_ == 0) std::fill(poses.begin(), poses.end() - 1, poses.back());
  const Pose& T_camera_lidar = report_.T_camera_lidar;
  std::string rows;
  for (; rows_written_ < poses.size(); ++rows_written_) {
    Pose pose = poses[rows_written_];
    if (flags_.camera_poses) pose = T_camera_lidar * pose * T_camera_lidar.inverse();
    rows += flags_.format == RowFormat::Tum ? io::tum_row(pose_times_[rows_written_], pose)
                                            : io::kitti_row(pose);
  }
  output_.append(rows);
}

int Drive::finish() {
  if (!report_.reference.empty()) report_.reference.resize(report_.poses.size(), Pose::Identity());
  if (!flags_.svg.empty()) {
    io::write_atomically(flags_.svg, trajectory_svg(flags_.folder, {"estimate", report_.poses},
                                                    {"ground truth", report_.reference}));
  }
  (flags_.json ? print_drive_json : print_drive_text)(report_);
  if (report_.poses.size() < report_.scans)
    warn("interrupted; " + flags_.output + " holds the poses so far");
  Interruption::pass_on();
  return report_.bridged.empty() ? kExitSuccess : kExitNotConverged;
}

}  // namespace voxreg::cli
