#pragma once

#include <string_view>

#include "io/stored_field.hpp"

namespace voxreg::io {

/// Checks a PCD file's header against its body. Allocates in proportion to the bytes that are
/// there, never to a claimed count. Throws `ParseError`.
CheckedCloud check_pcd(std::string_view file);

}  // namespace voxreg::io
