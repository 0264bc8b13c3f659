#pragma once

#include <string_view>

#include "io/stored_field.hpp"

namespace voxreg::io {

/// Checks a PLY file's header against its body, every element of it, and keeps the vertices.
/// Allocates in proportion to the bytes that are there, never to a claimed count. Throws
/// `ParseError`.
CheckedCloud check_ply(std::string_view file);

}  // namespace voxreg::io
