#include "io/text_cloud.hpp"

#include <algorithm>
#include <limits>

#include "io/add_point.hpp"
#include "io/file_error.hpp"
#include "io/stored_field.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
/// Bounds the parsing time, as the header is split again for each line before the first point.
constexpr std::size_t kMaxHeaderLength = 16384;

struct Table {
  char separator = ' ';  ///< A space stands for any run of spaces and tabs.
  std::size_t columns = 0;
  std::array<std::size_t, 4> wanted = {0, 1, 2, kNone};  ///< x, y, z, intensity.
  bool named = false;  ///< Whether a header accounts for every column.
  std::size_t time = kNone;
};

bool is_number(std::string_view field) {
  return parse_number(field).has_value();
}

std::size_t count_numbers(const Fields& fields) {
  return std::count_if(fields.begin(), fields.end(), is_number);
}

/// Returns the separator that splits `line` into three or more numbers, or 0. The comma is tried
/// last, because next to any other separator it is a decimal mark.
char find_separator(std::string_view line) {
  Fields fields;
  for (const char separator : {';', ' ', ','}) {
    split_fields(line, separator, fields);
    const bool stray_comma = std::any_of(fields.begin(), fields.end(), [](std::string_view field) {
      return !field.empty() && (field.front() == ',' || field.back() == ',');
    });
    if (count_numbers(fields) >= 3 && !(separator == ' ' && stray_comma)) return separator;
  }
  return 0;
}

/// A header's fields in lower case, without a comment mark or a leading "columns:".
std::vector<std::string> split_names(std::string_view line, char separator) {
  line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
  Fields fields;
  split_fields(line, separator, fields);
  std::vector<std::string> names;
  for (const std::string_view field : fields) {
    const bool is_unit = field.substr(0, 1) == "[" || field.substr(0, 1) == "(";
    if (separator == ' ' && is_unit && !names.empty()) {
      names.back() += lower_case(field);
    } else if (separator == ' ' && !field.empty() && field.back() == ':') {
      names.clear();
    } else {
      names.push_back(lower_case(field));
    }
  }
  return names;
}

/// "x" for "x [m]", "x(m)" and "x_m".
std::string_view without_unit(std::string_view name) {
  if (name.size() > 2 && name.substr(name.size() - 2) == "_m") name.remove_suffix(2);
  return trim(name.substr(0, name.find_first_of("[(")));
}

/// The columns of x, y, z and intensity; `kNone` where one is not named.
std::array<std::size_t, 4> find_columns(const std::vector<std::string>& names) {
  std::array<std::size_t, 4> found = {kNone, kNone, kNone, kNone};
  for (std::size_t i = names.size(); i-- > 0;) {
    const std::string_view name = without_unit(names[i]);
    if (name == "x" || name == "y" || name == "z") found[name.front() - 'x'] = i;
    // Before the coordinates, "i" is an index.
    if (names_intensity(name) && !(name == "i" && i == 0)) found[3] = i;
  }
  return found;
}

/// The separator with which `line` names x, y and z; 0 if it does not.
char find_header_separator(std::string_view line) {
  for (const char separator : {';', ',', '\t', ' '}) {
    const auto found = find_columns(split_names(line, separator));
    if (found[0] != kNone && found[1] != kNone && found[2] != kNone) return separator;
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
  const std::size_t bracket = name.find_first_of("[(");
  if (bracket == kNone) return;
  const std::string_view unit = trim(name.substr(bracket + 1, name.size() - bracket - 2));
  if (unit != "m" && unit.substr(0, 3) != "met") {
    throw ParseError("the column " + excerpt(name) + " is not in metres");
  }
}

Table named_table(const Lines& lines, std::string_view header, char separator) {
  const std::vector<std::string> names = split_names(header, find_header_separator(header));
  Fields fields;
  split_fields(lines.line(), separator, fields);

  Table table{separator, fields.size(), find_columns(names), names.size() == fields.size()};
  for (int axis = 0; axis < 3; ++axis) check_axis_name(names, table.wanted[axis]);
  if (table.named) {
    const auto time = std::find_if(names.begin(), names.end(), [](const std::string& name) {
      return names_time(without_unit(name));
    });
    if (time != names.end()) table.time = time - names.begin();
    return table;
  }
  // A title such as "x y z in metres" names the axes, but not the columns.
  const std::size_t x = table.wanted[0];
  const bool in_order = table.wanted[1] == x + 1 && table.wanted[2] == x + 2;
  const bool leading = std::max({x, table.wanted[1], table.wanted[2]}) == 2;
  if (in_order && fields.size() == 3) {
    table.wanted = {0, 1, 2, kNone};
  } else if (!leading) {
    lines.fail(std::to_string(fields.size()) + " values under a header of " +
               std::to_string(names.size()) + " names");
  }
  if (table.wanted[3] >= fields.size()) table.wanted[3] = kNone;
  return table;
}

/// Whether the line is a point under `header`, though some of its cells may be empty or damaged.
bool fills_header(const Lines& lines, std::string_view header) {
  const char separator = find_header_separator(header);
  const std::vector<std::string> names = split_names(header, separator);
  Fields fields;
  split_fields(lines.line(), separator, fields);
  if (fields.size() != names.size()) return false;
  const auto found = find_columns(names);
  const Fields axes = {fields[found[0]], fields[found[1]], fields[found[2]]};
  return count_numbers(axes) >= 2;
}

/// Whether the line above a table names its columns, as opposed to being a title.
bool lists_columns(std::string_view line, const Table& table) {
  const std::vector<std::string> names = split_names(line, table.separator);
  if (names.size() != table.columns) return false;
  if (table.separator != ' ' || line.find('\t') != kNone) {
    return std::none_of(names.begin(), names.end(),
                        [](const std::string& name) { return name.empty() || is_number(name); });
  }
  const auto found = find_columns(names);
  const std::string& first = names.front();
  return std::min({found[0], found[1], found[2]}) != kNone || first == "id" || first == "index" ||
         first == "time" || first == "timestamp";
}

/// Whether the line above a table is a damaged data row, as opposed to a title.
bool looks_like_point(std::string_view line, const Table& table) {
  Fields fields;
  split_fields(line, table.separator, fields);
  if (is_comment(line) || fields.size() != table.columns) return false;
  fields.resize(3);
  return count_numbers(fields) == 2;
}

/// Skips the titles and the header, and stops on the first point.
Table find_table(Lines& lines) {
  std::string_view header;
  std::string_view above;
  Fields fields;
  for (; lines.next(); above = lines.line()) {
    const std::string_view line = lines.line();
    const char separator = is_comment(line) ? '\0' : find_separator(line);
    // The header's own separator comes first: between tabs a cell may be empty or hold spaces.
    if (!header.empty() && !is_comment(line) && fills_header(lines, header)) {
      return named_table(lines, header, find_header_separator(header));
    }
    if (separator == 0) {
      if (line.size() <= kMaxHeaderLength && find_header_separator(line) != 0) header = line;
      continue;
    }
    split_fields(line, separator, fields);
    if (!header.empty()) return named_table(lines, header, separator);
    if (!std::all_of(fields.begin(), fields.begin() + 3, is_number)) continue;

    Table table{separator, fields.size()};
    if (looks_like_point(above, table)) {
      throw ParseError("the first point, " + excerpt(above) + ", lacks a number for x, y or z");
    }
    if (table.columns > 3 && lists_columns(above, table)) {
      throw ParseError("the header " + excerpt(above) + " does not name x, y and z");
    }
    // Column 4 is intensity if there are 4 columns, or 7 with a colour. Of 6, it is colour or
    // normal.
    if ((table.columns == 4 || table.columns == 7) && is_number(fields[3])) table.wanted[3] = 3;
    return table;
  }
  throw ParseError("it holds no points: no line has numbers for x, y and z");
}

/// Whether "1,5,2,25,3,0" could be three numbers with decimal commas.
bool could_be_split_decimals(const Fields& fields) {
  return fields.size() >= 6 && parse_count(fields[1]) && parse_count(fields[3]) &&
         parse_count(fields[5]) &&
         std::none_of(fields.begin(), fields.end(),
                      [](std::string_view field) { return field.find_first_of(".,") != kNone; });
}

}  // namespace

CloudFile parse_text_cloud(std::string_view text) {
  Lines lines(text);
  const Table table = find_table(lines);
  bool ambiguous = table.separator == ',' && !table.named;
  CloudFile cloud;
  Fields fields;
  do {
    if (is_comment(lines.line())) continue;
    split_fields(lines.line(), table.separator, fields);
    if (std::all_of(fields.begin(), fields.end(), [](auto field) { return field.empty(); }))
      continue;
    if (fields.size() != table.columns) {
      lines.fail(std::to_string(fields.size()) + " values where the first point has " +
                 std::to_string(table.columns));
    }
    ambiguous = ambiguous && could_be_split_decimals(fields);
    std::array<double, 4> point = {};
    for (std::size_t i = 0; i < 4 && table.wanted[i] != kNone; ++i) {
      const std::string_view field = fields[table.wanted[i]];
      // Spreadsheets and pandas write a NaN as an empty cell.
      const std::optional<double> number =
          field.empty() ? std::numeric_limits<double>::quiet_NaN() : parse_number(field);
      if (!number) lines.fail(excerpt(field) + " is not a number");
      point[i] = *number;
    }
    // A time that is no number, such as a date, does not make the points unusable.
    std::optional<double> stamp;
    if (table.time != kNone) {
      stamp = parse_number(fields[table.time]).value_or(std::numeric_limits<double>::quiet_NaN());
    }
    add_point(cloud, point, stamp);
  } while (lines.next());
  if (ambiguous) {
    throw ParseError(
        "its commas could be separators or decimal commas; add a header that names every column");
  }
  return cloud;
}

}  // namespace voxreg::io
