#include "io/column_names.hpp"

#include <algorithm>

#include "io/file_error.hpp"
#include "io/stored_field.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

constexpr std::size_t kEnd = std::string_view::npos;

bool is_unit(std::string_view word) {
  for (const std::string_view unit :
       {"m", "mm", "cm", "dm", "km", "um", "ft", "feet", "usft", "in", "inch", "deg"}) {
    if (word == unit) return true;
  }
  return word.find("meter") != kEnd || word.find("metre") != kEnd;
}

/// The place where a unit starts, with the bracket or other mark before it.
std::size_t unit_start(std::string_view name) {
  const std::size_t mark = name.find_last_of("_/ ");
  if (mark != kEnd && mark > 0 && is_unit(name.substr(mark + 1))) return mark;
  if (name.size() == 3 && name.find_first_of("xyz") == 0 && is_unit(name.substr(1))) return 1;
  return name.find_first_of("[(");
}

std::string_view without_marks(std::string_view unit) {
  unit.remove_prefix(std::min(unit.find_first_not_of("_/ [("), unit.size()));
  return trim(unit.substr(0, unit.find_first_of("])")));
}

void check_unit(std::string_view name, std::string_view unit) {
  if (unit != "m" && unit.substr(0, 3) != "met")
    throw ParseError("the column " + excerpt(name) + " is not in metres");
}

/// Whether a name stands for an axis in the files of surveyors, ROS, ParaView or Ouster.
bool is_other_name(std::string_view name, int axis) {
  const std::string letter(1, "xyz"[axis]);
  for (const std::string prefix : {"pos", "position", "point", "points", "points_m_xyz", "coord"}) {
    for (const char* joint : {"_", ".", ":", " ", ""}) {
      const std::string start = prefix + joint;
      if (name == start + letter) return true;
      if (prefix.find("points") == 0 && name == start + "012"[axis]) return true;
    }
  }
  if (axis == 2 && (name == "height" || name == "elevation" || name == "elev")) return true;
  const std::string way = axis == 0 ? "east" : "north";
  return name == letter + "1" ||
         (axis < 2 && (name == way || name == way + "ing" || name == way.substr(0, 1)));
}

}  // namespace

std::vector<std::string> split_names(std::string_view line, char separator) {
  line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
  Fields fields;
  split_fields(line, separator, fields);
  std::vector<std::string> names;
  for (const std::string_view field : fields) {
    const bool in_brackets = field.substr(0, 1) == "[" || field.substr(0, 1) == "(";
    if (separator == ' ' && in_brackets && !names.empty()) {
      names.back() += lower_case(field);
    } else if (separator == ' ' && !field.empty() && field.back() == ':') {
      names.clear();
    } else {
      names.push_back(lower_case(field));
    }
  }
  return names;
}

std::string_view without_unit(std::string_view name) {
  return trim(name.substr(0, unit_start(name)));
}

std::array<std::size_t, 4> find_columns(const std::vector<std::string>& names) {
  std::array<std::size_t, 4> found = {kNoColumn, kNoColumn, kNoColumn, kNoColumn};
  for (std::size_t i = names.size(); i-- > 0;) {
    const std::string_view name = without_unit(names[i]);
    if (name == "x" || name == "y" || name == "z") found[name.front() - 'x'] = i;
    // Before the coordinates, "i" is an index.
    if (names_intensity(name) && !(name == "i" && i == 0)) found[3] = i;
  }
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < names.size() && found[axis] == kNoColumn; ++i) {
      const std::string_view name = without_unit(names[i]);
      if (name.find_first_of("pcxyzhen") == 0 && is_other_name(name, axis)) found[axis] = i;
    }
  }
  return found;
}

char find_header_separator(std::string_view line, int axes) {
  for (const char separator : {';', ',', '\t', ' '}) {
    const auto found = find_columns(split_names(line, separator));
    if (std::count(found.begin(), found.begin() + axes, kNoColumn) == 0) return separator;
  }
  return 0;
}

void check_axis_name(const std::vector<std::string>& names, std::size_t column) {
  const std::string_view name = names[column];
  for (std::size_t i = column + 1; i < names.size(); ++i) {
    if (without_unit(names[i]) == without_unit(name)) {
      throw ParseError("the header has more than one " + excerpt(name));
    }
  }
  if (unit_start(name) != kEnd) check_unit(name, without_marks(name.substr(unit_start(name))));
}

void check_unit_row(const std::vector<std::string>& names, const std::vector<std::string>& row,
                    std::size_t column) {
  if (row.size() == names.size() && is_unit(without_marks(row[column])))
    check_unit(names[column], without_marks(row[column]));
}

bool is_no_coordinate(std::string_view name) {
  name = without_unit(name);
  for (const std::string_view known : {"", "id", "index", "lat", "latitude", "lon", "long",
                                       "longitude", "range", "azimuth", "angle", "theta"}) {
    if (name == known) return true;
  }
  return names_time(name) || names_intensity(name);
}

}  // namespace voxreg::io
