#include "io/cloud_format.hpp"

#include "io/file_error.hpp"
#include "io/text.hpp"

namespace voxreg::io {

std::optional<CloudFormat> find_format(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".bin") return CloudFormat::Kitti;
  if (extension == ".pcd") return CloudFormat::Pcd;
  if (extension == ".ply") return CloudFormat::Ply;
  if (extension == ".xyz" || extension == ".txt") return CloudFormat::Text;
  if (extension == ".csv") return CloudFormat::Csv;
  return std::nullopt;
}

CloudFormat require_format(const std::filesystem::path& path) {
  const std::optional<CloudFormat> format = find_format(path);
  if (!format) {
    std::error_code ignored;
    if (is_directory(path, ignored)) throw FileError(path, "it is a folder, not a file");
    throw FileError(path, "unknown extension; a cloud is .bin, .pcd, .ply, .xyz, .txt or .csv");
  }
  if ((format == CloudFormat::Pcd || format == CloudFormat::Ply) && *pcl_version() == '\0') {
    throw FileError(path,
                    "this program was built without PCL, which PCD and PLY need; "
                    "use .bin, .xyz, .txt or .csv, or rebuild with PCL");
  }
  return *format;
}

const char* pcl_version() {
#ifdef VOXREG_PCL_VERSION
  return VOXREG_PCL_VERSION;
#else
  return "";
#endif
}

}  // namespace voxreg::io
