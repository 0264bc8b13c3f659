#include "io/motion_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>
#include <string>

#include <voxreg/detail/quantile.hpp>

#include "io/read_file.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

/// The comma comes last, because next to another separator it is a decimal mark.
char separator_of(std::string_view line) {
  if (line.find(';') != kNone) return ';';
  if (line.find('\t') != kNone && line.find(",\t") == kNone) return '\t';
  return line.find(',') == kNone || has_decimal_commas(line) ? ' ' : ',';
}

/// Calls `take(lines, fields, header)` for each row that has a number. `header` holds the
/// last few lines before the first such row.
template <typename Take>
void for_each_row(std::string_view text, const Take& take) {
  constexpr std::size_t kHeaderLines = 3;
  Fields header;
  char separator = 0;
  Fields fields;
  for (Lines lines(text); lines.next();) {
    const std::string_view line = trim(lines.line());
    if (separator != 0 && is_comment(line)) continue;
    split_fields(line, separator != 0 ? separator : separator_of(line), fields);
    const auto numbers = std::count_if(fields.begin(), fields.end(), [](std::string_view field) {
      return parse_number(field).has_value();
    });
    if (separator == 0 && (is_comment(line) || numbers < 2)) {
      if (header.size() == kHeaderLines) header.erase(header.begin());
      header.push_back(line);
      continue;
    }
    if (separator == 0) separator = separator_of(line);
    take(lines, fields, header);
  }
  if (separator == 0) throw ParseError("it holds no rows of numbers");
}

double number_in(const Lines& lines, const Fields& fields, std::size_t column) {
  if (column >= fields.size()) lines.fail("the row is too short");
  const std::optional<double> number = parse_number(fields[column]);
  if (!number || !std::isfinite(*number))
    lines.fail(excerpt(fields[column]) + " is not a finite number");
  return *number;
}

/// Loggers repeat a stamp now and then, and the first of those rows is kept.
template <typename Sample>
void append(const Lines& lines, std::vector<Sample>& samples, const Sample& sample) {
  if (!samples.empty() && sample.time < samples.back().time) lines.fail("the time goes backwards");
  if (samples.empty() || sample.time > samples.back().time) samples.push_back(sample);
}

/// A column's name in lower case, without its unit, and with only its letters.
std::string letters_of(std::string_view name) {
  std::string letters;
  const std::string lower = lower_case(name.substr(0, name.find_first_of("[(")));
  std::copy_if(lower.begin(), lower.end(), std::back_inserter(letters),
               [](char c) { return c >= 'a' && c <= 'z'; });
  return letters;
}

struct GyroColumns {
  std::size_t time = 0;
  std::array<std::size_t, 3> rates = {1, 2, 3};
  std::size_t nanoseconds = kNone;  ///< ROS 2 splits its stamp.
  double radians_per_unit = 1;
};

/// The axis of the rate that a column's name stands for, from 0 to 2, or `kNone`.
std::size_t rate_axis(const std::string& letters) {
  const std::array<const char*, 3> angles = {"rollrate", "pitchrate", "yawrate"};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (letters.rfind(angles.at(axis), 0) == 0) return axis;
  }
  for (const char* prefix : {"w", "g", "gyr", "gyro", "gyroscope", "omega", "rate", "wrss",
                             "angvel", "angularvel", "angularvelocity", "fieldangularvelocity"}) {
    for (const char* unit : {"", "rads", "degs", "dps"}) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (letters == std::string(prefix) + "xyz"[axis] + unit) return axis;
      }
    }
  }
  return kNone;
}

/// The header's lines that have a field for each column, such as one of names and one of units.
std::vector<Fields> headings_of(const Fields& header, std::size_t columns) {
  std::vector<Fields> headings;
  for (std::string_view line : header) {
    line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
    split_fields(line, separator_of(line), headings.emplace_back());
    if (headings.back().size() != columns) headings.pop_back();
  }
  return headings;
}

std::optional<GyroColumns> named_columns(const Fields& names) {
  GyroColumns found{kNone, {kNone, kNone, kNone}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string letters = letters_of(names[i]);
    const bool is_time = letters == "t" || letters == "sec" || letters == "secs" ||
                         letters.find("time") != kNone || letters.find("stamp") != kNone;
    const bool follows_time = found.time != kNone && i == found.time + 1;
    if (follows_time && (letters.find("nanosec") != kNone || letters.find("nsec") != kNone) &&
        letters_of(names[found.time]).find("sec") != kNone)
      found.nanoseconds = i;
    // ROS logs the time of receipt first, and then the sensor's own stamp.
    if (letters == "fieldheaderstamp" || (found.time == kNone && is_time)) found.time = i;
    if (const std::size_t axis = rate_axis(letters); axis != kNone) found.rates.at(axis) = i;
  }
  if (found.time == kNone) found.time = 0;
  if (std::count(found.rates.begin(), found.rates.end(), kNone) > 0) return std::nullopt;
  return found;
}

GyroColumns columns_of(const Fields& header, std::size_t columns) {
  const std::vector<Fields> headings = headings_of(header, columns);
  std::optional<GyroColumns> named;
  for (const Fields& names : headings) named = named ? named : named_columns(names);
  if (!named && columns != 4 && (columns != 7 || !headings.empty())) {
    throw ParseError("it has " + std::to_string(columns) +
                     " columns, so a header must name the time and the rates, as in time,wx,wy,wz");
  }
  GyroColumns found = named.value_or(GyroColumns{});
  std::string unit = headings.empty() && !header.empty() ? lower_case(header.back()) : "";
  for (const Fields& heading : headings) unit += lower_case(heading[found.rates[0]]);
  if (unit.find("deg") != kNone || unit.find("dps") != kNone || unit.find("\u00B0") != kNone)
    found.radians_per_unit = static_cast<double>(EIGEN_PI) / 180;
  return found;
}

/// A gyro gives more than five samples a second, which tells the unit of its times.
void convert_to_seconds(std::vector<GyroSample>& samples) {
  if (samples.size() < 2) throw ParseError("it holds only one sample");
  std::vector<double> intervals;
  for (std::size_t i = 1; i < samples.size(); ++i)
    intervals.push_back(samples[i].time - samples[i - 1].time);
  const double usual = detail::median(intervals);
  double per_second = 1;
  while (usual / per_second > 0.21 && per_second < 1e9) per_second *= 1e3;
  for (GyroSample& sample : samples) sample.time /= per_second;
}

void check_rates(const std::vector<GyroSample>& samples) {
  constexpr double kFastest = 35;  // 2000 degrees a second.
  std::size_t like_gravity = 0;
  for (const GyroSample& sample : samples) {
    like_gravity += std::abs(sample.rate.norm() - 9.81) < 2 ? 1 : 0;
    if (sample.rate.cwiseAbs().maxCoeff() > kFastest) {
      throw ParseError(
          "a rate is above 35 radians a second; if the rates are degrees, name their columns as in "
          "wx [deg/s]");
    }
  }
  if (2 * like_gravity > samples.size()) {
    throw ParseError(
        "its rates look like an accelerometer's readings; name the columns in a header, as in "
        "time,ax,ay,az,wx,wy,wz");
  }
}

}  // namespace

std::vector<TimedPose> parse_tum(std::string_view text) {
  std::vector<TimedPose> poses;
  for_each_row(text, [&](const Lines& lines, const Fields& fields, const Fields& /*header*/) {
    if (fields.size() != 8) {
      lines.fail("a row is time x y z qx qy qz qw, but there are " + std::to_string(fields.size()) +
                 " values");
    }
    std::array<double, 8> row{};
    for (std::size_t i = 0; i < row.size(); ++i) row.at(i) = number_in(lines, fields, i);
    const Eigen::Quaterniond turn(row[7], row[4], row[5], row[6]);
    if (std::abs(turn.norm() - 1) > 0.01) lines.fail("qx qy qz qw is not a unit quaternion");
    append(lines, poses,
           {row[0], Pose(Eigen::Translation3d(row[1], row[2], row[3]) * turn.normalized())});
  });
  return poses;
}

std::vector<GyroSample> parse_gyro(std::string_view text) {
  std::vector<GyroSample> samples;
  GyroColumns columns;
  for_each_row(text, [&](const Lines& lines, const Fields& fields, const Fields& header) {
    if (samples.empty()) columns = columns_of(header, fields.size());
    GyroSample sample{number_in(lines, fields, columns.time)};
    if (columns.nanoseconds != kNone)
      sample.time += 1e-9 * number_in(lines, fields, columns.nanoseconds);
    for (int axis = 0; axis < 3; ++axis)
      sample.rate[axis] = number_in(lines, fields, columns.rates.at(axis));
    sample.rate *= columns.radians_per_unit;
    append(lines, samples, sample);
  });
  convert_to_seconds(samples);
  check_rates(samples);
  return samples;
}

std::vector<TimedPose> read_tum(const std::filesystem::path& path) {
  return parse_file(path, parse_tum);
}

std::vector<GyroSample> read_gyro(const std::filesystem::path& path) {
  return parse_file(path, parse_gyro);
}

}  // namespace voxreg::io
