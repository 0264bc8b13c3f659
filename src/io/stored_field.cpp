#include "io/stored_field.hpp"

#include <algorithm>
#include <limits>

#include "io/file_error.hpp"

namespace voxreg::io {

bool names_intensity(std::string_view name) {
  return name == "intensity" || name == "i" || name == "scalar_intensity" ||
         name == "reflectance" || name == "remission";
}

bool names_time(std::string_view name) {
  for (const std::string_view known :
       {"t", "time", "times", "timestamp", "timestamps", "time_stamp", "stamp", "offset_time",
        "time_offset", "point_time_offset", "gps_time", "scalar_time"}) {
    if (name == known) return true;
  }
  return false;
}

std::vector<std::size_t> find_wanted(const std::vector<StoredField>& fields) {
  std::vector<std::size_t> wanted;
  for (const std::string axis : {"x", "y", "z"}) {
    const auto is_axis = [&](const StoredField& field) { return lower_case(field.name) == axis; };
    const auto found = std::find_if(fields.begin(), fields.end(), is_axis);
    if (found == fields.end()) throw ParseError("its points have no field '" + axis + "'");
    if (found->count != 1 || std::any_of(found + 1, fields.end(), is_axis)) {
      throw ParseError("its points have more than one '" + axis + "'");
    }
    wanted.push_back(found - fields.begin());
  }
  for (const auto names : {names_intensity, names_time}) {
    const auto found = std::find_if(fields.begin(), fields.end(), [&](const StoredField& field) {
      return field.count == 1 && names(lower_case(field.name));
    });
    if (found != fields.end()) wanted.push_back(found - fields.begin());
  }
  return wanted;
}

const char* checked_name(const StoredField& field, std::size_t position) {
  return names_time(lower_case(field.name)) ? kCheckedTime : kCheckedNames[position];
}

StoredField checked_binary_field(const StoredField& field, std::size_t position) {
  const std::string name = checked_name(field, position);
  if (field.type.size < 8 || field.type.kind == 'F') return {name, field.type};
  return {name + (field.type.kind == 'I' ? kCheckedSigned : kCheckedUnsigned), {'F', 8}};
}

void check_room(std::uint64_t rows, std::size_t row_bytes, std::size_t available,
                const std::string& noun) {
  if (row_bytes == 0 || rows <= available / row_bytes) return;
  throw ParseError("it is truncated: the header claims " + std::to_string(rows) + " " + noun +
                   ", but there is room for at most " + std::to_string(available / row_bytes));
}

void check_point_count(std::uint64_t points, std::size_t point_bytes) {
  if (points == 0) throw ParseError("it holds no points");
  if (points > std::numeric_limits<std::uint32_t>::max() / point_bytes) {
    throw ParseError("its points take more than 4 GiB, the limit of PCL's readers");
  }
}

void append_text_row(const Lines& lines, const Fields& words,
                     const std::vector<std::size_t>& positions, std::string& body) {
  for (const std::size_t position : positions) {
    const std::string_view word = words[position];
    const std::optional<double> number = parse_number(word);
    if (!number) lines.fail(excerpt(word) + " is not a number");
    append_number(body, *number);
    body += ' ';
  }
  body.back() = '\n';
}

}  // namespace voxreg::io
