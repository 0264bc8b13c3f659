#include "io/text_cloud.hpp"

#include <algorithm>
#include <limits>

#include "io/add_point.hpp"
#include "io/column_names.hpp"
#include "io/file_error.hpp"
#include "io/stored_field.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

constexpr std::size_t kNone = kNoColumn;
/// Bounds the parsing time, as the header is split again for each line before the first point.
constexpr std::size_t kMaxHeaderLength = 16384;

struct Table {
  char separator = ' ';  ///< A space stands for any run of spaces and tabs.
  std::size_t columns = 0;
  std::array<std::size_t, 4> wanted = {0, 1, 2, kNone};  ///< x, y, z, intensity.
  bool named = false;  ///< Whether a header accounts for every column.
  std::size_t time = kNone;
};

/// How spreadsheets and R write a missing value.
bool is_missing(std::string_view field) {
  for (const std::string_view mark :
       {"NA", "N/A", "#N/A", "#NUM!", "#VALUE!", "#DIV/0!", "#REF!", "#NULL!", "#NAME?"}) {
    if (field == mark) return true;
  }
  return false;
}

bool is_number(std::string_view field) {
  return parse_number(field).has_value() || is_missing(field);
}

bool is_remark(std::string_view line) {
  line = trim(line);
  return is_comment(line) && !is_missing(line.substr(0, line.find_first_of(";, \t")));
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

/// Whether the first column, from the current line on, holds row numbers. They are whole, unlike
/// some of the values after them, and all different. Less will do if they are `marked` as such.
bool has_row_numbers(Lines lines, char separator, bool marked) {
  std::vector<std::uint64_t> numbers;
  bool fractions = false;
  Fields fields;
  do {
    if (is_remark(lines.line())) continue;
    split_fields(lines.line(), separator, fields);
    if (fields.size() < 4) continue;
    const std::optional<std::uint64_t> number = parse_count(fields[0]);
    if (!number) return false;
    numbers.push_back(*number);
    fractions = fractions || std::any_of(&fields[1], &fields[3] + 1, [](std::string_view field) {
                  return field.find_first_of(".,") != kNone;
                });
  } while (lines.next());
  if (marked) return fractions || numbers.size() > 2;
  std::sort(numbers.begin(), numbers.end());
  return fractions && numbers.size() > 2 &&
         std::adjacent_find(numbers.begin(), numbers.end()) == numbers.end();
}

/// `above` is the line before the first point.
Table named_table(const Lines& lines, std::string_view header, std::string_view above,
                  char separator) {
  std::vector<std::string> names = split_names(header, find_header_separator(header, 3));
  Fields fields;
  split_fields(lines.line(), separator, fields);
  // R quotes its row numbers, and pandas leaves a blank where their name would be.
  const bool marked =
      lines.line().front() == '"' || (header.front() == ' ' && lines.line().front() != ' ');
  if (fields.size() == names.size() + 1 && has_row_numbers(lines, separator, marked))
    names.insert(names.begin(), "");

  Table table{separator, fields.size(), find_columns(names), names.size() == fields.size()};
  for (int axis = 0; axis < 3; ++axis) {
    check_axis_name(names, table.wanted[axis]);
    check_unit_row(names, split_names(above, separator), table.wanted[axis]);
  }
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
  const char separator = find_header_separator(header, 3);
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
  if (is_remark(line) || fields.size() != table.columns) return false;
  fields.resize(3);
  return count_numbers(fields) == 2;
}

/// Three columns are x, y and z, unless the names `above` them say otherwise.
void apply_names(std::string_view above, Table& table) {
  const std::vector<std::string> names = split_names(above, table.separator);
  if (names.size() != 3) return;
  const auto [x, y, z, intensity] = find_columns(names);
  if (x != kNone && y != kNone) {
    const std::size_t third = 3 - x - y;
    table.wanted = {x, y, is_no_coordinate(names[third]) ? kNone : third, intensity};
    for (const std::size_t column : {x, y}) check_axis_name(names, column);
  } else if ((table.separator != ' ' || !is_remark(above)) &&
             std::any_of(names.begin(), names.end(), [](const std::string& name) {
               return !name.empty() && is_no_coordinate(name);
             })) {
    throw ParseError("the header " + excerpt(above) + " does not name x, y and z");
  }
}

/// Skips the titles and the header, and stops on the first point that has x, y and z.
std::optional<Table> find_table(Lines& lines) {
  std::string_view header;
  std::string_view above;
  Fields fields;
  for (; lines.next(); above = lines.line()) {
    const std::string_view line = lines.line();
    if (lower_case(line.substr(0, 6)) == "ncols ") throw ParseError("it is a grid, not a cloud");
    // What pandas writes above an array's rows and their numbers.
    if (header.empty() && (trim(line) == ",0,1,2" || trim(line) == ",0,1,2,3")) {
      header = trim(line) == ",0,1,2" ? ",x,y,z" : ",x,y,z,intensity";
      continue;
    }
    const char separator = is_remark(line) ? '\0' : find_separator(line);
    // The header's own separator comes first: between tabs a cell may be empty or hold spaces.
    if (!header.empty() && !is_remark(line) && fills_header(lines, header)) {
      return named_table(lines, header, above, find_header_separator(header, 3));
    }
    if (separator == 0) {
      if (line.size() <= kMaxHeaderLength && find_header_separator(line, 3) != 0) header = line;
      continue;
    }
    split_fields(line, separator, fields);
    if (!header.empty()) return named_table(lines, header, above, separator);
    if (!std::all_of(fields.begin(), fields.begin() + 3, is_number)) continue;

    Table table{separator, fields.size()};
    if (looks_like_point(above, table)) {
      throw ParseError("the first point, " + excerpt(above) + ", lacks a number for x, y or z");
    }
    if (table.columns > 3 && lists_columns(above, table)) {
      throw ParseError("the header " + excerpt(above) + " does not name x, y and z");
    }
    const bool is_quoted = line.front() == '"' && line.back() != '"';
    if (table.columns > 3 && has_row_numbers(lines, separator, is_quoted)) {
      throw ParseError(
          "its first column looks like row numbers; add a header that names every column");
    }
    if (table.columns == 3) apply_names(above, table);
    // Column 4 is intensity if there are 4 columns, or 7 with a colour. Of 6, it is colour or
    // normal.
    if ((table.columns == 4 || table.columns == 7) && is_number(fields[3])) table.wanted[3] = 3;
    return table;
  }
  return std::nullopt;
}

/// The same for a 2D scan, with a column each for x and y.
Table find_flat_table(Lines& lines) {
  std::string_view above;
  Fields fields;
  for (; lines.next(); above = lines.line()) {
    for (const char separator : {';', ' ', ','}) {
      split_fields(lines.line(), separator, fields);
      if (is_remark(lines.line()) || fields.size() != 2 || count_numbers(fields) != 2) continue;
      Table table{separator, 2, {0, 1, kNone, kNone}};
      if (const char between = find_header_separator(above, 2); between != 0) {
        const std::vector<std::string> names = split_names(above, between);
        const auto found = find_columns(names);
        table.named = names.size() == 2;
        if (found[2] != kNone) lines.fail("2 values under a header that names x, y and z");
        for (const int axis : {0, 1}) check_axis_name(names, found[axis]);
        if (table.named) table.wanted = found;
      } else if (split_names(above, separator).size() == 2 &&
                 (separator != ' ' || !is_remark(above))) {
        throw ParseError("the header " + excerpt(above) + " does not name x and y");
      }
      return table;
    }
  }
  throw ParseError("it holds no points: no line has numbers for x, y and z");
}

/// Whether "1,5,2,25,3,0" could be three numbers with decimal commas, or "1,5" one.
bool could_be_split_decimals(const Fields& fields) {
  return (fields.size() == 2 || fields.size() >= 6) && parse_count(fields[1]) &&
         (fields.size() == 2 || (parse_count(fields[3]) && parse_count(fields[5]))) &&
         std::none_of(fields.begin(), fields.end(),
                      [](std::string_view field) { return field.find_first_of(".,") != kNone; });
}

}  // namespace

CloudFile parse_text_cloud(std::string_view text, bool has_counts) {
  Lines lines(text);
  const auto count_in = [&](const Lines& at) {
    return has_counts ? parse_count(trim(at.line())) : std::nullopt;
  };
  Lines top = lines;
  std::optional<std::uint64_t> claimed = top.next() ? count_in(top) : std::nullopt;
  const std::optional<Table> found = find_table(lines);
  const Table table = found ? *found : find_flat_table(lines = Lines(text));
  bool ambiguous = table.separator == ',' && !table.named;
  CloudFile cloud;
  Fields fields;
  do {
    if (is_remark(lines.line())) continue;
    if (const auto more = count_in(lines); more && claimed) {
      *claimed += *more;
      continue;
    }
    split_fields(lines.line(), table.separator, fields);
    if (std::all_of(fields.begin(), fields.end(), [](auto field) { return field.empty(); }))
      continue;
    if (fields.size() != table.columns) {
      lines.fail(std::to_string(fields.size()) + " values where the first point has " +
                 std::to_string(table.columns));
    }
    ambiguous = ambiguous && could_be_split_decimals(fields);
    std::array<double, 4> point = {};
    for (std::size_t i = 0; i < 4; ++i) {
      if (table.wanted[i] == kNone) continue;
      const std::string_view field = fields[table.wanted[i]];
      const std::optional<double> number = parse_number(field);
      // Spreadsheets and pandas write a NaN as an empty cell.
      if (!number && !field.empty() && !is_missing(field))
        lines.fail(excerpt(field) + " is not a number");
      point[i] = number.value_or(std::numeric_limits<double>::quiet_NaN());
    }
    // A time that is no number, such as a date, does not make the points unusable.
    std::optional<double> stamp;
    if (table.time != kNone) {
      stamp = parse_number(fields[table.time]).value_or(std::numeric_limits<double>::quiet_NaN());
    }
    add_point(cloud, point, stamp);
  } while (lines.next());
  if (const std::size_t rows = cloud.size() + cloud.missing_returns; claimed && rows < *claimed) {
    throw ParseError("it is truncated: it claims " + std::to_string(*claimed) +
                     " points, but there are " + std::to_string(rows));
  }
  if (ambiguous) {
    throw ParseError(
        "its commas could be separators or decimal commas; add a header that names every column");
  }
  return cloud;
}

}  // namespace voxreg::io
