#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "io/cloud_file.hpp"
#include "io/cloud_format.hpp"

namespace voxreg::io {

/// Whether these points (x, y, z, intensity) convert to float with no coordinate off by over 1 mm.
bool fits_float(const std::vector<double>& points);

/// These points as floats if they fit, which more programs can read, and otherwise as they are.
CloudFile narrowed(std::vector<double> points);

/// The colour and label that follow a point's intensity in a coloured cloud.
struct Mark {
  std::array<std::uint8_t, 3> colour;  ///< Red, green, blue.
  std::uint32_t label;
};

/// Encodes a cloud in `format`, with one of the optional `marks` per point. PCD and PLY are binary.
/// Only `Kitti` narrows doubles to floats, and it cannot store marks.
std::string encode_cloud(const CloudFile& cloud, CloudFormat format,
                         const std::vector<Mark>* marks = nullptr);
/// The same with a normal for each point.
std::string encode_cloud(const CloudFile& cloud, CloudFormat format,
                         const std::vector<Eigen::Vector3f>& normals);

}  // namespace voxreg::io
