#include "io/sequence/scan_poses.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <voxreg/detail/sweep_clock.hpp>
#include <voxreg/detail/twist.hpp>

#include "io/cloud_format.hpp"
#include "io/sequence/row_order.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

namespace fs = std::filesystem;

/// Poses that are more steps apart than this have a gap between them.
constexpr double kGap = 3.5;
/// What nothing that carries a LiDAR exceeds: metres a second, then metres and radians a square
/// second. Poses that imply more are the stations of a tripod, or a trajectory that is broken.
constexpr double kFastest = 60;
constexpr double kHardestPush = 50;
constexpr double kHardestTurn = 100;

std::string scan_key(const fs::path& name) {
  if (find_format(name.parent_path()) == CloudFormat::E57)  // A station of that file.
    return scan_key(name.parent_path()) + "/" + name.filename().string();
  const std::string key = (find_format(name) ? name.stem() : name.filename()).string();
  return key.substr(key.rfind('\\') + 1);  // A path from Windows.
}

/// The same for "7" and "000007".
std::string number_key(const fs::path& name) {
  const std::string key = scan_key(name);
  const std::optional<std::uint64_t> number = parse_count(key);
  return number ? std::to_string(*number) : key;
}

/// The mean velocity on the way from a scan's pose to one `seconds` later, which may be negative.
struct Step {
  double seconds;
  Vector6 velocity;
};

}  // namespace

ScanPoses::ScanPoses(const fs::path& file, const fs::path& calib, const Recording& recording)
    : file_(file), rows_(read_pose_rows(file, LostRows::Keep)), period_(recording.period) {
  if (!calib.empty()) {
    const Pose T_camera_lidar = T_camera_lidar_.emplace(read_calibration(calib));
    for (Pose& pose : rows_.poses) pose = T_camera_lidar.inverse() * pose * T_camera_lidar;
  }
  by_name_ = match_by_name(recording);
  by_time_ = !by_name_ && !rows_.times.empty() && recording.has_clock;
  if (by_time_) match_by_time(recording);
  if (!by_name_ && !by_time_) match_by_position(recording);
}

bool ScanPoses::match_by_name(const Recording& recording) {
  const std::vector<std::string>& names = rows_.names;
  // Returns how many scans have a row.
  const auto match = [&](std::string (*key_of)(const fs::path&)) -> std::size_t {
    std::multimap<std::string, std::size_t> rows;
    for (std::size_t i = 0; i < names.size(); ++i) rows.emplace(key_of(names[i]), i);
    row_of_.clear();
    for (const fs::path& name : recording.names) {
      const std::string key = key_of(name);
      if (rows.count(key) > 1) throw FileError(file_, "it has several rows for " + excerpt(key));
      row_of_.push_back(rows.count(key) > 0 ? std::optional(rows.find(key)->second) : std::nullopt);
    }
    return std::count_if(row_of_.begin(), row_of_.end(), [](auto row) { return row.has_value(); });
  };
  const std::size_t as_spelled = match(scan_key);
  if (names.empty()) return false;
  if (as_spelled == row_of_.size()) return true;
  // Numbers that match only in part may count from 1 where the scans count from 0.
  const std::size_t by_value = match(number_key);
  if (by_value == std::min(names.size(), row_of_.size())) return true;
  if (as_spelled > 0 && as_spelled == by_value) return true;
  // The same word before every row, as in "T = ...", names none of them.
  const bool is_label = std::equal(names.begin() + 1, names.end(), names.begin());
  if (!find_format(names.front()) && (is_label || (!rows_.times.empty() && recording.has_clock)))
    return false;
  std::size_t other = 0;
  while (other + 1 < names.size() && std::count(row_of_.begin(), row_of_.end(), other) > 0) ++other;
  throw FileError(file_, "its rows name other scans, such as " + excerpt(names[other]));
}

void ScanPoses::match_by_time(const Recording& recording) {
  const std::string advice = "; give --period to pair rows and scans by position";
  const std::vector<Pose> poses = std::exchange(rows_.poses, {});
  RowOrder order = order_rows(rows_.times, recording.stamps, [&](std::size_t a, std::size_t b) {
    return poses[a].matrix() == poses[b].matrix();
  });
  if (!order.refusal.empty()) throw FileError(file_, order.refusal + advice);
  damage_ = std::move(order.loss);
  rows_.times = std::move(order.times);
  for (const std::size_t row : order.rows) rows_.poses.push_back(poses[row]);
  const std::size_t given = poses.size();
  if (const auto cause = find_other_clock(rows_.times.front(), rows_.times.back(), recording))
    throw FileError(file_, *cause + advice);
  spacing_ = usual_step(rows_.times).value_or(period_);
  if (given == recording.names.size() && std::abs(std::log2(spacing_ / period_)) > 1)
    throw FileError(file_, "it has a row for each scan, but at another rate" + advice);
}

void ScanPoses::match_by_position(const Recording& recording) {
  constexpr std::size_t kKittiDigits = 6;
  const std::size_t rows = rows_.poses.size();
  const std::vector<double>& times = rows_.times;
  if (const auto back = std::adjacent_find(times.begin(), times.end(), std::greater<>());
      back != times.end()) {
    damage_ = "its times go back at row " + std::to_string(back - times.begin() + 2) +
              ", but its rows are paired with the scans by position";
  }
  for (std::size_t scan = 0; scan < row_of_.size(); ++scan) {
    // A folder may hold a part of a KITTI sequence, where a scan is named by its row.
    const std::string name = recording.names[scan].stem().string();
    const bool names_row = name.size() == kKittiDigits && rows_.times.empty();
    const std::size_t row = rows == row_of_.size() ? scan
                            : names_row            ? parse_count(name).value_or(rows)
                                                   : rows;
    row_of_[scan] = row;
    if (row < rows) continue;
    throw FileError(file_, "has " + std::to_string(rows) + " poses for " +
                               std::to_string(row_of_.size()) + " scans; " +
                               (rows_.times.empty() ? "give one for each, or start each row with "
                                                      "its scan's name and a colon"
                                                    : "give the scans' times with --times"));
  }
}

std::optional<Pose> ScanPoses::pose_at(double time, double longest_gap) const {
  const std::vector<double>& times = rows_.times;
  const std::size_t after = std::min<std::size_t>(
      std::lower_bound(times.begin(), times.end(), time) - times.begin(), times.size() - 1);
  const std::size_t end = std::min(std::max<std::size_t>(after, 1), times.size() - 1);
  const std::size_t start = end > 0 ? end - 1 : 0;
  const std::size_t nearest = time - times[start] < times[end] - time ? start : end;
  const double off = std::abs(time - times[nearest]);
  if (off < 1e-6) return rows_.poses[nearest];
  const double gap = times[end] - times[start];
  if (gap == 0 || gap > longest_gap) {
    return off < std::min(period_, spacing_) / 10 ? std::optional(rows_.poses[nearest])
                                                  : std::nullopt;
  }
  // The middle of the last sweep is half a period past a row at its stamp.
  if ((time < times[start] || time > times[end]) && off > 0.6 * period_) return std::nullopt;
  const Vector6 step = detail::se3_log(rows_.poses[start].inverse() * rows_.poses[end]);
  return rows_.poses[start] * detail::se3_exp(step * ((time - times[start]) / gap));
}

std::optional<Pose> ScanPoses::pose_of(std::size_t scan, double time) const {
  // Scans that are farther apart than a sweep can last are stations, which lie on no smooth path.
  constexpr double kSweep = detail::SweepClock::kLongestSweep;
  if (by_time_)
    return pose_at(time, period_ > kSweep ? kSweep : kGap * std::max(spacing_, period_));
  const std::optional<std::size_t> row = row_of_[scan];
  if (!row || !rows_.poses[*row].matrix().allFinite()) return std::nullopt;
  return rows_.poses[*row];
}

std::optional<double> ScanPoses::row_time(std::size_t scan) const {
  const std::optional<std::size_t> row = by_time_ ? std::nullopt : row_of_[scan];
  if (!row || rows_.times.empty() || std::isnan(rows_.times[*row])) return std::nullopt;
  return rows_.times[*row];
}

std::optional<double> ScanPoses::row_period() const {
  return by_time_ ? std::nullopt : usual_step(rows_.times);
}

double ScanPoses::moment_for(double stamp, double middle) const {
  const auto has_row = [&](double time, double within) {
    const auto row = std::lower_bound(rows_.times.begin(), rows_.times.end(), time - within);
    return row != rows_.times.end() && *row <= time + within;
  };
  return has_row(stamp, period_ / 100) && !has_row(middle, period_ / 4) ? stamp : middle;
}

bool ScanPoses::set_motion(Scan& scan, double sweep_seconds,
                           const std::vector<double>& stamps) const {
  constexpr double kUsualPeriod = 0.1;
  constexpr double kBetweenKeyframes = 1.5;  // Seconds.
  const double short_gap = kGap * std::max(sweep_seconds, std::min(period_, kUsualPeriod));
  const Pose T_scan_map = scan.pose.value_or(Pose::Identity()).inverse();
  const auto step_to = [&](int places, double longest_gap) -> std::optional<Step> {
    const std::size_t other = scan.index + places;
    if (!by_time_ && other >= stamps.size()) return std::nullopt;
    const double seconds = by_time_ ? places * std::max(spacing_, sweep_seconds / 2)
                                    : stamps[other] - stamps[scan.index];
    const std::optional<Pose> pose =
        by_time_ ? pose_at(scan.time + seconds, longest_gap) : pose_of(other, 0);
    if (!pose || !(seconds / places > 0 && seconds / places <= longest_gap)) return std::nullopt;
    const Step step{seconds, detail::se3_log(T_scan_map * *pose) / seconds};
    return step.velocity.tail<3>().norm() < kFastest ? std::optional(step) : std::nullopt;
  };
  const auto steps_within = [&](double gap) {
    std::vector<Step> found;
    for (const int places : {-1, 1}) {
      if (const auto step = step_to(places, gap)) found.push_back(*step);
    }
    if (found.size() != 1) return found;
    if (const auto step = step_to(found[0].seconds > 0 ? 2 : -2, gap)) found.push_back(*step);
    return found;
  };
  std::vector<Step> steps = steps_within(short_gap);
  if (steps.size() < 2) {
    // Long steps show the motion within a sweep only if they show that it is steady.
    const std::vector<Step> longer = steps_within(std::max(short_gap, kBetweenKeyframes));
    if (longer.size() == 2 && 4 * (longer[1].velocity - longer[0].velocity).tail<3>().norm() <
                                  (longer[1].velocity + longer[0].velocity).tail<3>().norm())
      steps = longer;
  }
  if (steps.empty()) return false;
  const Step& first = steps.front();
  const Step& last = steps.back();
  const bool has_both_sides = first.seconds * last.seconds < 0;
  Vector6 acceleration = Vector6::Zero();
  if (steps.size() > 1)
    acceleration = 2 * (last.velocity - first.velocity) / (last.seconds - first.seconds);
  // Over the short steps of a dense trajectory, its noise alone would pass for such a jolt.
  const double steadiness = std::pow(std::min(1.0, std::abs(first.seconds) / kUsualPeriod), 2);
  if (!(steadiness * acceleration.tail<3>().norm() < kHardestPush &&
        steadiness * acceleration.head<3>().norm() < kHardestTurn))
    return false;
  if (has_both_sides) scan.acceleration = acceleration;
  scan.velocity = first.velocity - scan.acceleration * (first.seconds / 2);
  return true;
}

std::string ScanPoses::row_for(std::size_t scan, double time, const Pose& pose) const {
  const Pose row = T_camera_lidar_ ? *T_camera_lidar_ * pose * T_camera_lidar_->inverse() : pose;
  if (by_name_) return rows_.names[row_of_[scan].value_or(0)] + ": " + kitti_row(row);
  return rows_.times.empty() ? kitti_row(row) : tum_row(time, row);
}

std::vector<Pose> read_scan_poses(const fs::path& file, const fs::path& calib,
                                  const Recording& recording) {
  const ScanPoses known(file, calib, recording);
  if (!known.damage().empty()) throw FileError(file, known.damage());
  std::vector<Pose> poses;
  for (std::size_t i = 0; i < recording.names.size(); ++i) {
    const std::optional<Pose> pose = known.pose_of(i, recording.stamps.times[i]);
    if (!pose) throw FileError(file, "it has no pose for " + recording.names[i].string());
    poses.push_back(*pose);
  }
  return poses;
}

}  // namespace voxreg::io
