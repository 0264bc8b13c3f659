#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "io/cloud_file.hpp"
#include "io/cloud_format.hpp"

namespace voxreg::io {

/// Whether narrowing to float moves no coordinate of these x, y, z, intensity by more than 1 mm.
bool fits_float(const std::vector<double>& points);

/// What follows a point's intensity in a coloured cloud.
struct Mark {
  std::array<std::uint8_t, 3> colour;  ///< Red, green, blue.
  std::uint32_t label;
};

/// The bytes of a file in `format`, with `marks`, if given, one for each point. Only `Kitti`
/// narrows doubles, and it has no room for marks. PCD and PLY are binary.
std::string encode_cloud(const CloudFile& cloud, CloudFormat format,
                         const std::vector<Mark>* marks = nullptr);

}  // namespace voxreg::io
