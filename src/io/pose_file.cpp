#include "io/pose_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>
#include <string>

#include <voxreg/detail/poses.hpp>

#include "io/atomic_file.hpp"
#include "io/column_names.hpp"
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
  Words cells;
  split_cells(plain, separator_of(plain), cells);
  Words words;
  for (const std::string_view cell : cells) {
    Words more;
    split_words(cell, more);
    words.insert(words.end(), more.begin(), more.end());
  }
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

/// Where a table has the parts of a pose. It has either `matrix` or `turn`.
struct PoseColumns {
  std::array<std::size_t, 3> position{};
  std::vector<std::size_t> turn;    ///< qx, qy, qz, qw.
  std::vector<std::size_t> matrix;  ///< The rotation, row by row.
  TimeColumn time;
  std::size_t name = kNoColumn;
};

/// Nothing if the names say nothing of a pose. Throws `ParseError` if they say too little.
std::optional<PoseColumns> named_columns(const Heading& heading) {
  const Names& names = heading.names;
  PoseColumns found{find_position(names), {}, {}, TimeColumn(names)};
  found.name =
      find_column(names, {"name", "file", "filename", "path", "filepath", "scan", "station"});
  if (found.name == kNoColumn && found.time.column == kNoColumn)
    found.name = find_column(names, {"frame"});
  for (const char* axis : {"x", "y", "z", "w"}) {
    found.turn.push_back(
        find_column(names,
                    {"q", "quat", "quaternion", "qrs", "rotation", "orientation", "poseorientation",
                     "poseposeorientation", "fieldposeorientation", "fieldposeposeorientation"},
                    axis));
  }
  const int first = find_column(names, {"r", "m", "t"}, "00") == kNoColumn ? 1 : 0;
  for (int i = 0; i < 12; ++i) {
    const std::string place = std::to_string(first + i / 4) + std::to_string(first + i % 4);
    const std::size_t column = find_column(names, {"r", "m", "t"}, place);
    if (i % 4 < 3) found.matrix.push_back(column);
    if (i % 4 == 3 && column != kNoColumn) found.position.at(i / 4) = column;
  }
  const auto lacking = [](const auto& columns) {
    return std::count(columns.begin(), columns.end(), kNoColumn);
  };
  if (lacking(found.position) == 3 && lacking(found.turn) == 4) return std::nullopt;
  if (lacking(found.position) > 0 || (lacking(found.turn) > 0 && lacking(found.matrix) > 0)) {
    throw ParseError("the header " + excerpt(heading.line) +
                     " must name x, y and z, and either qx, qy, qz and qw or r11 to r33");
  }
  (lacking(found.turn) > 0 ? found.turn : found.matrix).clear();
  for (const std::size_t column : found.position) check_axis_name(names, column);
  return found;
}

/// A line that is no header of these columns may still tell that they are not in TUM's order.
void check_tum_order(const Heading& heading) {
  std::string plain = lower_case(heading.line);
  std::replace_if(
      plain.begin(), plain.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  Words words;
  split_words(plain, words);
  bool has_w = false;
  bool x_follows = false;
  for (const std::string_view word : words) {
    const bool is_w = word == "qw" || word == "w";
    has_w = has_w || is_w;
    x_follows = !is_w && (x_follows || word == "qx" || word == "x" || word == "tx");
  }
  if (!has_w || !x_follows) return;
  throw ParseError("the header " + excerpt(heading.line) +
                   " is not in TUM's order, so it must have one name for each of the 8 columns");
}

/// Nothing for a file of matrices without a header.
std::optional<PoseColumns> columns_of(const Table& table) {
  for (const Heading& heading : table.headings()) {
    if (heading.names.size() != table.columns()) continue;
    if (std::optional<PoseColumns> named = named_columns(heading)) return named;
  }
  if (table.columns() != 8) return std::nullopt;
  for (const Heading& heading : table.headings()) check_tum_order(heading);
  PoseColumns tum{{1, 2, 3}, {4, 5, 6, 7}, {}, TimeColumn()};
  Table first = table;
  first.next();
  // A time has no leading zeros, as "000007" has.
  const std::string_view cell = first.cells()[0];
  const bool is_padded = cell.size() > 1 && cell.front() == '0' && parse_count(cell);
  (parse_number(cell) && !is_padded ? tum.time.column : tum.name) = 0;
  return tum;
}

Pose pose_in(const Table& table, const PoseColumns& columns) {
  std::vector<double> numbers;
  Eigen::Matrix3d rotation;
  if (columns.matrix.empty()) {
    Eigen::Quaterniond turn;
    for (int i = 0; i < 4; ++i) turn.coeffs()[i] = table.number(columns.turn[i]);
    if (std::abs(turn.norm() - 1) > 0.01)
      table.lines().fail("qx qy qz qw is not a unit quaternion");
    rotation = turn.normalized().matrix();
  }
  for (std::size_t i = 0; i < columns.matrix.size(); ++i)
    rotation(static_cast<int>(i / 3), static_cast<int>(i % 3)) = table.number(columns.matrix[i]);
  for (int row = 0; row < 3; ++row) {
    numbers.insert(numbers.end(), {rotation(row, 0), rotation(row, 1), rotation(row, 2),
                                   table.number(columns.position.at(row))});
  }
  return pose_of_line(table.lines(), numbers);
}

Pose lost_pose() {
  return to_pose(std::vector<double>(12, NAN));
}

/// Whether a NaN stands for the row's time or a part of its pose.
bool is_lost(const Table& table, const PoseColumns& columns) {
  const auto is_nan = [&](std::size_t column) {
    return column != kNoColumn && std::isnan(parse_number(table.cells()[column]).value_or(0));
  };
  const auto has_nan = [&](const auto& some) {
    return std::any_of(some.begin(), some.end(), is_nan);
  };
  return is_nan(columns.time.column) || has_nan(columns.position) || has_nan(columns.turn) ||
         has_nan(columns.matrix);
}

/// Where a row's comment starts, which is after its numbers. An earlier `#` is part of a name.
std::size_t start_of_comment(std::string_view line) {
  std::size_t mark = line.find('#');
  for (; mark != kNoColumn; mark = line.find('#', mark + 1)) {
    const std::string_view before = line.substr(0, mark);
    if (std::count_if(before.begin(), before.end(),
                      [](char c) { return c == ' ' || c == '\t' || c == ',' || c == ';'; }) >= 6)
      break;
  }
  return mark;
}

/// With blanks for each comment that follows a number.
std::string without_trailing_comments(std::string_view text) {
  std::string plain(text);
  for (Lines lines(text); lines.next();) {
    const std::string_view line = lines.line();
    const std::size_t mark = start_of_comment(line);
    if (mark == kNoColumn || is_comment(line)) continue;
    const std::string_view before = trim(line.substr(0, mark));
    if (!parse_number(before.substr(before.find_last_of(" \t,;") + 1))) continue;
    std::fill_n(plain.begin() + (before.data() + before.size() - text.data()),
                line.data() + line.size() - (before.data() + before.size()), ' ');
  }
  return plain;
}

/// One matrix on each line, which may follow a name.
PoseRows parse_matrices(std::string_view text, LostRows lost) {
  PoseRows rows;
  for (Lines lines(text); lines.next();) {
    const std::string_view line = trim(lines.line());
    if (is_comment(line)) continue;
    // A name ends at its colon or equals sign, or is the first word if that is not a number.
    std::size_t end = line.substr(0, start_of_comment(line)).find_last_of(":=");
    if (end == kNoColumn) {
      end = std::min(line.find_first_of(" \t,;"), line.size());
      if (line.front() == '[' || line.front() == '(' || parse_number(line.substr(0, end))) end = 0;
    }
    std::vector<double> numbers;
    try {
      append_numbers(lines, line.substr(end == 0 ? 0 : std::min(end + 1, line.size())), false,
                     numbers);
    } catch (const ParseError&) {
      if (!rows.poses.empty() || end == 0) throw;
    }
    const bool is_title = rows.poses.empty() && end != 0 && numbers.size() < 7;
    if (is_title || (end == 0 && numbers.empty())) continue;
    const bool has_nan =
        std::any_of(numbers.begin(), numbers.end(), [](double n) { return std::isnan(n); });
    rows.poses.push_back(has_nan && lost == LostRows::Keep ? lost_pose()
                                                           : pose_of_line(lines, numbers));
    Words name;
    split_cells(line.substr(0, end), '\n', name);
    rows.names.emplace_back(name.front());
  }
  return rows;
}

PoseRows parse_rows(std::string_view given, LostRows lost) {
  const std::string text = without_trailing_comments(given);
  // A line that has a bracket or an equals sign is a matrix, not the row of a table.
  std::optional<Table> table;
  Lines last(text);
  for (Lines lines(text); lines.next();) last = is_comment(lines.line()) ? last : lines;
  if (last.line().find_first_of("[(=") == kNoColumn) table.emplace(text, "it holds no poses");
  const std::optional<PoseColumns> columns = table ? columns_of(*table) : std::nullopt;
  PoseRows rows = columns ? PoseRows() : parse_matrices(text, lost);
  while (table && columns && table->next()) {
    const bool is_kept_lost = lost == LostRows::Keep && is_lost(*table, *columns);
    rows.poses.push_back(is_kept_lost ? lost_pose() : pose_in(*table, *columns));
    if (columns->time.column != kNoColumn)
      rows.times.push_back(is_kept_lost ? NAN : columns->time.seconds(*table));
    if (columns->name == kNoColumn) continue;
    const std::string_view name = table->cells()[columns->name];
    rows.names.emplace_back(name.substr(0, name.find_last_not_of(':') + 1));
  }
  if (rows.poses.empty()) throw ParseError("it holds no poses");
  if (table) check_metres(table->headings());
  if (columns) columns->time.convert_milliseconds(rows.times);
  return rows;
}

}  // namespace

Pose parse_pose(std::string_view text) {
  std::vector<double> numbers;
  for (Lines lines(text); lines.next();) append_line(lines, numbers.empty(), numbers);
  if (const auto defect = find_defect(numbers)) throw ParseError(*defect);
  return to_pose(numbers);
}

PoseRows parse_poses(std::string_view text) {
  return parse_rows(text, LostRows::Refuse);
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
  return parse_file(path, parse_poses).poses;
}

Pose read_calibration(const std::filesystem::path& path) {
  return parse_file(path, parse_calibration);
}

PoseRows read_pose_rows(const std::filesystem::path& path, LostRows lost) {
  return parse_file(path, [lost](std::string_view text) { return parse_rows(text, lost); });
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
