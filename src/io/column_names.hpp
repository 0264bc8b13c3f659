#pragma once

// The names in the header of a text cloud.

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace voxreg::io {

inline constexpr std::size_t kNoColumn = std::string_view::npos;

/// A header's fields in lower case, without a comment mark or a leading "columns:".
std::vector<std::string> split_names(std::string_view line, char separator);

/// "x" for "x [m]", "x(mm)", "x/cm" and "x_ft".
std::string_view without_unit(std::string_view name);

/// The columns of x, y, z and intensity; `kNoColumn` where one is not named.
std::array<std::size_t, 4> find_columns(const std::vector<std::string>& names);

/// The separator with which `line` names the first `axes` of x, y and z; 0 if it does not.
char find_header_separator(std::string_view line, int axes);

/// Throws `ParseError` if a coordinate's column is there twice, or is not in metres.
void check_axis_name(const std::vector<std::string>& names, std::size_t column);

/// The same for a unit in the `row` under the header, if that row has one.
void check_unit_row(const std::vector<std::string>& names, const std::vector<std::string>& row,
                    std::size_t column);

/// Whether a column is plainly not x, y or z in metres, as a time, an index or an angle is.
bool is_no_coordinate(std::string_view name);

}  // namespace voxreg::io
