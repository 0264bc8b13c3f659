#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <voxreg/io.hpp>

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

/// What follows each point's intensity. At most one of the two is not empty.
struct Extras {
  std::vector<Mark> marks;
  std::vector<Eigen::Vector3f> normals;
};

/// PCD and PLY are binary. Only `Kitti` narrows doubles to floats.
std::string encode_cloud(const CloudFile& cloud, CloudFormat format, const Extras& extras);

/// Throws `FileError` if `path` plainly cannot be written, or cannot hold what `extra` names.
void check_cloud_output(const std::filesystem::path& path, const char* extra = nullptr);
void write_cloud(const std::filesystem::path& path, const CloudFile& cloud, const Extras& extras);

}  // namespace voxreg::io
