#pragma once

#include <string_view>

#include <voxreg/io.hpp>

namespace voxreg::io {

/// Parses a table of points into doubles, detecting its separator, decimal mark and columns. Throws
/// `ParseError` if they are ambiguous.
/// With `has_counts`, as in a .pts file, a line of one number says how many points follow.
CloudFile parse_text_cloud(std::string_view text, bool has_counts = false);

}  // namespace voxreg::io
