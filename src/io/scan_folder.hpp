#pragma once

#include <filesystem>
#include <vector>

namespace voxreg::io {

/// A folder's clouds in natural order: "2.bin" before "10.bin". Hidden files are left out, and so
/// are text files beside .bin, .pcd or .ply scans, and .txt files beside .xyz or .csv scans: those
/// are poses, times or notes. Throws `FileError` if it cannot be listed or holds no cloud.
std::vector<std::filesystem::path> list_scans(const std::filesystem::path& folder);

}  // namespace voxreg::io
