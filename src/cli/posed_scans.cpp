#include "cli/posed_scans.hpp"

#include <utility>

#include <voxreg/detail/twist.hpp>
#include <voxreg/io.hpp>

#include "cli/files.hpp"
#include "cli/progress_bar.hpp"
#include "io/atomic_file.hpp"
#include "io/pose_file.hpp"
#include "io/text.hpp"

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

void PosedScanFlags::declare(CLI::App& app) {
  add_text(app, "--poses", "FILE", poses, "Each scan's pose, as KITTI or TUM rows");
  input.declare_with_bags(app);
  add_text(app, "--calib", "FILE", calib, "KITTI's calib.txt, if the poses are the camera's");
  timing.declare(app, "The moment of its sweep that a scan's pose is at; auto is the middle");
}

PosedScans::PosedScans(const std::string& input, const PosedScanFlags& flags,
                       const std::vector<fs::path>& outputs)
    : flags_(flags), source_(input, flags.input) {
  if (!flags.calib.empty() && flags.poses.empty()) throw InvalidArgument("--calib needs --poses");
  if (!source_.is_one_cloud() && flags.poses.empty())
    throw InvalidArgument("a folder of scans or a bag needs --poses");
  source_.warn();
  std::vector<fs::path> inputs = source_.files();
  inputs.insert(inputs.end(), {flags.poses, flags.calib, flags.timing.times_file(source_)});
  check_distinct(outputs, std::move(inputs));
  read_poses();
}

void PosedScans::read_poses() {
  poses_ = {Pose::Identity()};
  if (flags_.poses.empty()) return;
  io::PoseRows rows = io::read_scan_poses(flags_.poses, flags_.calib, files_);
  poses_ = std::move(rows.poses);
  row_times_ = std::move(rows.times);
  if (!flags_.calib.empty()) T_camera_lidar_ = io::read_calibration(flags_.calib);
}

double PosedScans::read_stamps() {
  constexpr std::uint64_t kLargestFrame = 100'000'000;  // A larger number is a time.
  const TimingFlags& timing = flags_.timing;
  const bool is_stated = timing.period_is_given() || !timing.times.empty();
  stamps_ = is_stated || row_times_.empty() ? timing.read_stamps(source_) : row_times_;
  const bool from_period =
      timing.period_is_given() ||
      (row_times_.empty() && source_.bag() == nullptr && timing.times_file(source_).empty());
  if (!from_period) return timing.period_of(stamps_);
  // A folder may hold only some of the sweeps, under their frame numbers.
  std::vector<double> numbered;
  for (const fs::path& file : files_) {
    const std::uint64_t frame = io::parse_count(file.stem().string()).value_or(kLargestFrame);
    if (frame < kLargestFrame) numbered.push_back(static_cast<double>(frame) * timing.period);
  }
  if (numbered.size() == files_.size()) stamps_ = numbered;
  return timing.period;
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
  ScanReader reader(source_);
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
        period = read_stamps();
        clock.emplace(period, timing.unit, place);
      }
      times = clock->next(scan.cloud, stamps_[i]);
      if (!times.offsets.empty() && set_motion(i, period, options)) {
        for (float& time : times.offsets) time += static_cast<float>(times.middle - stamps_[i]);
        points.times = times.offsets.data();
        ++deskewed_;
      } else if (!std::exchange(warned, true)) {
        progress.warn(files_[i].string() +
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
    rows += !row_times_.empty() ? io::tum_row(row_times_[i], pose) : io::kitti_row(pose);
  }
  io::write_atomically(path, rows);
}

}  // namespace voxreg::cli
