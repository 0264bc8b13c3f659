#include "io/cloud_format.hpp"

#include "io/file_error.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
  return lower_case(path.extension().string());
}

bool has_bag_extension(const fs::path& path) {
  const std::string extension = extension_of(
      extension_of(path) == ".zstd" || extension_of(path) == ".active" ? path.stem() : path);
  return extension == ".bag" || extension == ".mcap" || extension == ".db3";
}

}  // namespace

std::optional<CloudFormat> find_format(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".bin") return CloudFormat::Kitti;
  if (extension == ".pcd") return CloudFormat::Pcd;
  if (extension == ".ply") return CloudFormat::Ply;
  if (extension == ".xyz" || extension == ".asc" || extension == ".txt") return CloudFormat::Text;
  if (extension == ".csv") return CloudFormat::Csv;
  if (extension == ".pts") return CloudFormat::Pts;
  if (extension == ".las" || extension == ".laz") return CloudFormat::Las;
  return std::nullopt;
}

CloudFormat require_format(const fs::path& path) {
  const std::optional<CloudFormat> format = find_format(path);
  if (format == CloudFormat::Las)
    throw FileError(path, std::string("for LAS and LAZ files, ") + kGetPythonCommand);
  if (format) return *format;
  if (is_bag(path)) {
    throw FileError(path, std::string("it is a bag, which stands for a folder of scans and not for "
                                      "one cloud; to read bags, ") +
                              kGetPythonCommand);
  }
  std::error_code ignored;
  if (is_directory(path, ignored)) throw FileError(path, "it is a folder, not a file");
  throw FileError(path,
                  "unknown extension; a cloud is .bin, .pcd, .ply, .las, .laz, .xyz, .asc, .pts, "
                  ".txt or .csv");
}

bool is_nuscenes(const fs::path& path) {
  return extension_of(path) == ".bin" && extension_of(path.stem()) == ".pcd";
}

bool is_bag(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return has_bag_extension(path);
  bool found = false;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (find_format(entry->path()) && !fs::exists(path / "metadata.yaml", error)) return false;
    found = found || has_bag_extension(entry->path());
  }
  return found;
}

}  // namespace voxreg::io
