#include "io/cloud_file.hpp"

#include <cstring>

#include "io/add_point.hpp"
#include "io/atomic_file.hpp"
#include "io/cloud_encoder.hpp"
#include "io/cloud_format.hpp"
#include "io/pcd_check.hpp"
#include "io/pcl_reader.hpp"
#include "io/ply_check.hpp"
#include "io/read_file.hpp"
#include "io/text_cloud.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary files are copied as they are");

namespace voxreg::io {
namespace {

CloudFile parse_kitti(std::string_view bytes) {
  std::array<float, 4> point = {};
  if (bytes.size() % sizeof(point) != 0) {
    throw ParseError("it is truncated or not a KITTI scan: its " + std::to_string(bytes.size()) +
                     " bytes are no multiple of 16 (float x, y, z, intensity)");
  }
  CloudFile cloud;
  cloud.floats.reserve(bytes.size() / sizeof(float));
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(point)) {
    std::memcpy(point.data(), bytes.data() + at, sizeof(point));
    add_point(cloud, point);
  }
  return cloud;
}

}  // namespace

CloudFile read_cloud(const std::filesystem::path& path) {
  const CloudFormat format = require_format(path);
  return parse_file(path, [format](std::string bytes) {
    if (bytes.empty()) throw ParseError("it is empty");
#ifdef VOXREG_PCL_VERSION
    if (format == CloudFormat::Pcd || format == CloudFormat::Ply) {
      const CheckedCloud checked = format == CloudFormat::Pcd ? check_pcd(bytes) : check_ply(bytes);
      std::string().swap(bytes);  // Free it early, to lower the peak memory for a large map.
      return format == CloudFormat::Pcd ? decode_pcd(checked) : decode_ply(checked);
    }
#endif
    return format == CloudFormat::Kitti ? parse_kitti(bytes) : parse_text_cloud(bytes);
  });
}

void write_cloud(const std::filesystem::path& path, const CloudFile& cloud) {
  const CloudFormat format = require_format(path);
  if (format == CloudFormat::Kitti && !fits_float(cloud.doubles)) {
    throw FileError(path,
                    "a .bin file holds floats, which would round these coordinates by more than "
                    "1 mm; write .pcd, .ply, .xyz or .csv");
  }
  write_atomically(path, encode_cloud(cloud, format));
}

}  // namespace voxreg::io
