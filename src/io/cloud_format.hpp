#pragma once

#include <filesystem>
#include <optional>

namespace voxreg::io {

enum class CloudFormat {
  Kitti,  ///< .bin
  Pcd,
  Ply,
  Text,  ///< .xyz, .asc and .txt
  Csv,   ///< Read like `Text`; written with commas and a header.
  Pts,   ///< Like `Text`, under a line with the number of points.
  Las,   ///< .las and .laz, which only the Python package reads and writes.
};

/// How a user gets the command that reads LAS and bags.
inline constexpr const char* kGetPythonCommand =
    "use the voxreg command that `pip install 'voxreg[all]'` gives";

/// Returns the format that the extension names, ignoring case.
std::optional<CloudFormat> find_format(const std::filesystem::path& path);

/// The same, but throws `FileError` if there is none or it is `Las`.
CloudFormat require_format(const std::filesystem::path& path);

/// Whether the name ends in .pcd.bin.
bool is_nuscenes(const std::filesystem::path& path);

/// Whether it is a ROS bag or an MCAP file, or a folder that holds those and no scans.
bool is_bag(const std::filesystem::path& path);

}  // namespace voxreg::io
