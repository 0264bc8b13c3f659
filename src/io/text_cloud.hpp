#pragma once

#include <string_view>

#include "io/cloud_file.hpp"

namespace voxreg::io {

/// Parses a table of points into doubles, detecting its separator, decimal mark and columns. Throws
/// `ParseError` if they are ambiguous.
CloudFile parse_text_cloud(std::string_view text);

}  // namespace voxreg::io
