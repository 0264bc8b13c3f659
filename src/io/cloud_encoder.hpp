#pragma once

#include <string>

#include "io/cloud_file.hpp"
#include "io/cloud_format.hpp"

namespace voxreg::io {

/// Whether narrowing to float moves no coordinate of these x, y, z, intensity by more than 1 mm.
bool fits_float(const std::vector<double>& points);

/// The bytes of a file in `format`. Only `Kitti` narrows doubles. PCD and PLY are binary.
std::string encode_cloud(const CloudFile& cloud, CloudFormat format);

}  // namespace voxreg::io
