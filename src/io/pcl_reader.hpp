#pragma once

#include "io/cloud_file.hpp"
#include "io/stored_field.hpp"

namespace voxreg::io {

/// Decode with PCL's readers, silently. Only in a build with PCL. They throw `ParseError`.
CloudFile decode_pcd(const CheckedCloud& checked);
CloudFile decode_ply(const CheckedCloud& checked);

}  // namespace voxreg::io
