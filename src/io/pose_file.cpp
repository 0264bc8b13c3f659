#include "io/pose_file.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "io/atomic_file.hpp"
#include "io/read_file.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

constexpr double kRigidTolerance = 1e-3;
constexpr std::string_view kPunctuation = ";[]()\"";

/// Appends the numbers in `text`. Where `may_be_title`, text that starts with a word adds none.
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

/// Why `numbers` are no pose, or nothing if they are one.
std::optional<std::string> find_defect(const std::vector<double>& numbers) {
  if (numbers.size() != 12 && numbers.size() != 16) {
    return "a pose is 12 or 16 numbers, but there are " + std::to_string(numbers.size());
  }
  const Pose pose = to_pose(numbers);
  if (!pose.matrix().allFinite()) return "the pose holds a NaN or an infinity";
  if ((pose.matrix().row(3) - Eigen::RowVector4d::UnitW()).norm() > 1e-9) {
    return "the pose's last row is not 0 0 0 1; the numbers must be in row-major order";
  }
  const Eigen::Matrix3d rotation = pose.linear();
  const Eigen::Matrix3d error = rotation.transpose() * rotation - Eigen::Matrix3d::Identity();
  if (!(error.array().abs() <= kRigidTolerance).all() || rotation.determinant() < 0.0) {
    return "the pose is not rigid: its 3 x 3 block is not a rotation to within 0.001";
  }
  return std::nullopt;
}

Pose pose_of_line(const Lines& lines, const std::vector<double>& numbers) {
  if (const auto defect = find_defect(numbers)) lines.fail(*defect);
  return to_pose(numbers);
}

}  // namespace

Pose parse_pose(std::string_view text) {
  std::vector<double> numbers;
  for (Lines lines(text); lines.next();) append_line(lines, numbers.empty(), numbers);
  if (const auto defect = find_defect(numbers)) throw ParseError(*defect);
  return to_pose(numbers);
}

std::vector<Pose> parse_poses(std::string_view text) {
  std::vector<Pose> poses;
  for (Lines lines(text); lines.next();) {
    std::vector<double> numbers;
    append_line(lines, poses.empty(), numbers);
    if (!numbers.empty()) poses.push_back(pose_of_line(lines, numbers));
  }
  if (poses.empty()) throw ParseError("it holds no poses");
  return poses;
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

Pose read_pose(const std::filesystem::path& path) {
  return parse_file(path, parse_pose);
}

std::vector<Pose> read_poses(const std::filesystem::path& path) {
  return parse_file(path, parse_poses);
}

Pose read_calibration(const std::filesystem::path& path) {
  return parse_file(path, parse_calibration);
}

void write_poses(const std::filesystem::path& path, const std::vector<Pose>& poses) {
  std::string text;
  for (const Pose& pose : poses) {
    for (int i = 0; i < 12; ++i) {
      append_number(text, pose(i / 4, i % 4));
      text += i < 11 ? ' ' : '\n';
    }
  }
  write_atomically(path, text);
}

}  // namespace voxreg::io
