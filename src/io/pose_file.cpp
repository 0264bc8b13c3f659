#include "io/pose_file.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>

#include <voxreg/detail/poses.hpp>

#include "io/atomic_file.hpp"
#include "io/motion_file.hpp"
#include "io/read_file.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

constexpr std::string_view kPunctuation = ";[]()\"";

/// Appends the numbers in `text`. If `may_be_title` is set, text starting with a word is skipped.
void append_numbers(const Lines& lines, std::string_view text, bool may_be_title,
                    std::vector<double>& numbers) {
  std::string plain(text.substr(0, text.find('#')));
  std::replace_if(
      plain.begin(), plain.end(),
      [](char c) { return kPunctuation.find(c) != std::string_view::npos; }, ' ');
  if (!has_decimal_commas(plain)) std::replace(plain.begin(), plain.end(), ',', ' ');
  Fields words;
  split_words(plain, words);
  if (may_be_title && !words.empty() && !parse_number(words.front())) return;
  for (const std::string_view word : words) {
    const std::optional<double> number = parse_number(word);
    if (!number) lines.fail(excerpt(word) + " is not a number");
    numbers.push_back(*number);
  }
}

/// Appends the current line's numbers, which may follow a name such as "T =" or "pose:".
void append_line(const Lines& lines, bool may_be_title, std::vector<double>& numbers) {
  const std::string_view line = lines.line().substr(0, lines.line().find('#'));
  if (is_comment(line)) return;
  const std::size_t name_end = line.find_first_of(":=");
  if (name_end == std::string_view::npos) return append_numbers(lines, line, may_be_title, numbers);
  // A title such as "Date: 2024-05-01" has a name too, but not a matrix row after it.
  const std::string_view value = line.substr(name_end + 1);
  const auto separators = std::count_if(value.begin(), value.end(), [](char c) {
    return c == ' ' || c == '\t' || c == ',' || c == ';';
  });
  if (!may_be_title || separators >= 3) append_numbers(lines, value, may_be_title, numbers);
}

Pose to_pose(const std::vector<double>& numbers) {
  Pose pose = Pose::Identity();
  for (int i = 0; i < static_cast<int>(numbers.size()); ++i) pose(i / 4, i % 4) = numbers[i];
  return pose;
}

/// Returns why `numbers` are not a valid pose, or nothing if they are.
std::optional<std::string> find_defect(const std::vector<double>& numbers) {
  if (numbers.size() != 12 && numbers.size() != 16) {
    return "a pose is 12 or 16 numbers, but there are " + std::to_string(numbers.size());
  }
  const Pose pose = to_pose(numbers);
  if (!pose.matrix().allFinite()) return "the pose holds a NaN or an infinity";
  if ((pose.matrix().row(3) - Eigen::RowVector4d::UnitW()).norm() > 1e-9) {
    return "the pose's last row is not 0 0 0 1; the numbers must be in row-major order";
  }
  if (!detail::nearest_rigid(pose)) {
    return "the pose is not rigid: its 3 x 3 block is not a rotation to within 0.001";
  }
  return std::nullopt;
}

Pose pose_of_line(const Lines& lines, const std::vector<double>& numbers) {
  if (const auto defect = find_defect(numbers)) lines.fail(*defect);
  return to_pose(numbers);
}

template <typename Row>
std::vector<Row> rows_of(const std::vector<std::filesystem::path>& scans,
                         const std::vector<Row>& rows, const std::filesystem::path& path,
                         const std::string& noun) {
  if (rows.size() == scans.size()) return rows;
  // The folder holds part of a sequence, and KITTI names a scan by its row.
  std::vector<Row> chosen;
  for (const std::filesystem::path& scan : scans) {
    const std::uint64_t row = parse_count(scan.stem().string()).value_or(rows.size());
    if (row >= rows.size()) {
      throw FileError(path, "has " + std::to_string(rows.size()) + " " + noun + " for " +
                                std::to_string(scans.size()) + " scans, and none for " +
                                scan.filename().string());
    }
    chosen.push_back(rows[row]);
  }
  return chosen;
}

}  // namespace

Pose parse_pose(std::string_view text) {
  std::vector<double> numbers;
  for (Lines lines(text); lines.next();) append_line(lines, numbers.empty(), numbers);
  if (const auto defect = find_defect(numbers)) throw ParseError(*defect);
  return to_pose(numbers);
}

PoseRows parse_poses(std::string_view text) {
  PoseRows rows;
  for (Lines lines(text); lines.next();) {
    std::vector<double> numbers;
    append_line(lines, rows.poses.empty(), numbers);
    if (numbers.size() == 8 && rows.poses.empty()) {
      for (const TimedPose& row : parse_tum(text)) {
        rows.poses.push_back(row.pose);
        rows.times.push_back(row.time);
      }
      break;
    }
    if (!numbers.empty()) rows.poses.push_back(pose_of_line(lines, numbers));
  }
  if (rows.poses.empty()) throw ParseError("it holds no poses");
  return rows;
}

Pose parse_calibration(std::string_view text) {
  std::optional<Pose> pose;
  for (Lines lines(text); lines.next();) {
    std::string_view line = trim(lines.line());
    const std::string name = lower_case(line.substr(0, line.find_first_of(":= \t,;")));
    // KITTI's odometry, object and tracking sets each have a name of their own for it.
    if (name != "tr" && name != "tr_velo_to_cam" && name != "tr_velo_cam") continue;
    if (pose) lines.fail("a second 'Tr' line");
    line.remove_prefix(std::min(line.find_first_not_of(":= \t,;", name.size()), line.size()));
    std::vector<double> numbers;
    append_numbers(lines, line, false, numbers);
    pose = pose_of_line(lines, numbers);
  }
  if (!pose) throw ParseError("it has no 'Tr:' line with the transform from LiDAR to camera");
  return *pose;
}

std::vector<double> parse_times(std::string_view text) {
  std::vector<double> times;
  for (Lines lines(text); lines.next();) {
    if (is_comment(lines.line())) continue;
    const std::optional<double> time = parse_number(trim(lines.line()));
    if (!time || !std::isfinite(*time)) lines.fail(excerpt(lines.line()) + " is not a time");
    if (!times.empty() && *time <= times.back()) lines.fail("the time does not increase");
    times.push_back(*time);
  }
  return times;
}

Pose read_pose(const std::filesystem::path& path) {
  return parse_file(path, parse_pose);
}

std::vector<Pose> read_poses(const std::filesystem::path& path) {
  return parse_file(path, parse_poses).poses;
}

Pose read_calibration(const std::filesystem::path& path) {
  return parse_file(path, parse_calibration);
}

PoseRows read_scan_poses(const std::filesystem::path& path,
                         const std::filesystem::path& calibration,
                         const std::vector<std::filesystem::path>& scans) {
  PoseRows rows = parse_file(path, parse_poses);
  if (!calibration.empty()) {
    const Pose T_camera_lidar = read_calibration(calibration);
    for (Pose& row : rows.poses) row = T_camera_lidar.inverse() * row * T_camera_lidar;
  }
  if (!rows.times.empty() && rows.poses.size() != scans.size()) {
    throw FileError(path, "has " + std::to_string(rows.poses.size()) + " poses for " +
                              std::to_string(scans.size()) + " scans; give one TUM row for each");
  }
  rows.poses = rows_of(scans, rows.poses, path, "poses");
  return rows;
}

std::vector<double> read_scan_times(const std::filesystem::path& path,
                                    const std::vector<std::filesystem::path>& scans) {
  std::vector<double> times = rows_of(scans, parse_file(path, parse_times), path, "times");
  if (std::adjacent_find(times.begin(), times.end(), std::greater_equal<>()) != times.end()) {
    throw FileError(path, "the rows that the scans are named after do not increase");
  }
  return times;
}

std::string kitti_row(const Pose& pose) {
  std::string text;
  for (int i = 0; i < 12; ++i) {
    append_number(text, pose(i / 4, i % 4));
    text += i < 11 ? ' ' : '\n';
  }
  return text;
}

std::string tum_row(double time, const Pose& pose) {
  const Eigen::Quaterniond q{Eigen::Matrix3d(pose.linear())};
  std::string text;
  for (const double value :
       {time, pose(0, 3), pose(1, 3), pose(2, 3), q.x(), q.y(), q.z(), q.w()}) {
    append_number(text, value);
    text += ' ';
  }
  text.back() = '\n';
  return text;
}

void write_poses(const std::filesystem::path& path, const std::vector<Pose>& poses) {
  std::string text;
  for (const Pose& pose : poses) text += kitti_row(pose);
  write_atomically(path, text);
}

}  // namespace voxreg::io
