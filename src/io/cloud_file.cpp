#include <voxreg/io.hpp>

#include "io/atomic_file.hpp"
#include "io/bin_reader.hpp"
#include "io/cloud_encoder.hpp"
#include "io/cloud_format.hpp"
#include "io/pcd_reader.hpp"
#include "io/ply_reader.hpp"
#include "io/read_file.hpp"
#include "io/text.hpp"
#include "io/text_cloud.hpp"

namespace voxreg::io {

CloudFile read_cloud(const std::filesystem::path& path, const BinLayout& layout) {
  const CloudFormat format = require_format(path);
  return parse_file(path, [&](std::string_view bytes) {
    if (bytes.empty()) throw ParseError("it is empty");
    if (format == CloudFormat::Pcd) return parse_pcd(bytes);
    if (format == CloudFormat::Ply) return parse_ply(bytes);
    if (format != CloudFormat::Kitti) return parse_text_cloud(bytes, format == CloudFormat::Pts);
    if (layout.values != 0) return parse_bin(bytes, layout, false);
    return parse_bin(bytes, {is_nuscenes(path) ? 5 : 4, layout.scalar}, true);
  });
}

void write_cloud(const std::filesystem::path& path, const CloudFile& cloud) {
  write_cloud(path, cloud, {});
}

void write_cloud(const std::filesystem::path& path, const CloudFile& cloud, const Extras& extras) {
  check_cloud_output(path, !extras.marks.empty()     ? "colour"
                           : !extras.normals.empty() ? "normals"
                                                     : nullptr);
  if ((cloud.floats.size() + cloud.doubles.size()) % 4 != 0 ||
      (!cloud.floats.empty() && !cloud.doubles.empty()))
    throw InvalidArgument("a cloud has four floats or four doubles for each point");
  const std::size_t given = extras.marks.size() + extras.normals.size();
  if (given != 0 && given != cloud.size())
    throw InvalidArgument("each point needs one label or normal");
  const CloudFormat format = require_format(path);
  if (format == CloudFormat::Kitti && !fits_float(cloud.doubles)) {
    throw FileError(path,
                    "a .bin file holds floats, which would round these coordinates by more than "
                    "1 mm; write .pcd, .ply, .xyz or .csv");
  }
  write_atomically(path, encode_cloud(cloud, format, extras));
}

void check_cloud_output(const std::filesystem::path& path, const char* extra) {
  const CloudFormat format = require_format(path);
  if (extra != nullptr && (format == CloudFormat::Kitti || format == CloudFormat::Pts)) {
    throw FileError(path, "a " + path.extension().string() + " file holds no " + extra +
                              "; write .pcd, .ply, .xyz or .csv");
  }
  if (is_nuscenes(path))
    throw FileError(path, "that name stands for nuScenes' five values a point; name it .bin");
  check_writable(path);
}

}  // namespace voxreg::io
