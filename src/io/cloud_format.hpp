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
  // Only the Python package has the rest.
  Las,  ///< .las and .laz
  E57,
  Mesh,  ///< .stl and .obj, which are only read.
};

/// How a user gets the command that reads those formats and bags.
inline constexpr const char* kGetPythonCommand =
    "run `pip install '.[all]'` in voxreg's source folder, and use the command that it installs";

/// Returns the format that the extension names, ignoring case.
std::optional<CloudFormat> find_format(const std::filesystem::path& path);

/// The same, but throws `FileError` if there is none or this program cannot read it.
CloudFormat require_format(const std::filesystem::path& path);

/// ".bin, .pcd ... or .csv"
extern const char* const kCloudExtensions;

/// Whether the name ends in .pcd.bin.
bool is_nuscenes(const std::filesystem::path& path);

/// Whether the name is that of a ROS bag or an MCAP file.
bool has_bag_extension(const std::filesystem::path& path);

/// Throws `FileError` if `path` plainly cannot be written, or cannot hold what `needed` names.
void check_cloud_output(const std::filesystem::path& path, const char* needed = nullptr);

}  // namespace voxreg::io
