#pragma once

#include <filesystem>
#include <optional>

namespace voxreg::io {

enum class CloudFormat {
  Kitti,  ///< .bin
  Pcd,
  Ply,
  Text,  ///< .xyz and .txt
  Csv,   ///< Read like `Text`; written with commas and a header.
};

/// Returns the format that the extension names, ignoring case.
std::optional<CloudFormat> find_format(const std::filesystem::path& path);

/// The same, but throws `FileError` if there is none, or if it needs PCL and the build has none.
CloudFormat require_format(const std::filesystem::path& path);

/// The version of PCL in this build; empty without it.
const char* pcl_version();

}  // namespace voxreg::io
