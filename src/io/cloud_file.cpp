#include "io/cloud_file.hpp"

#include <cstring>

#include "io/atomic_file.hpp"
#include "io/cloud_format.hpp"
#include "io/read_file.hpp"

namespace voxreg::io {

CloudFile read_cloud(const std::filesystem::path& path) {
  if (require_format(path) != CloudFormat::Kitti) throw FileError(path, "only .bin is supported");
  return parse_file(path, [](std::string_view bytes) {
    if (bytes.empty() || bytes.size() % 16 != 0) throw ParseError("its size is no multiple of 16");
    CloudFile cloud;
    for (std::size_t at = 0; at < bytes.size(); at += 16) {
      float p[4];
      std::memcpy(p, bytes.data() + at, 16);
      if (p[0] == 0 && p[1] == 0 && p[2] == 0) {
        ++cloud.missing_returns;
      } else {
        cloud.floats.insert(cloud.floats.end(), p, p + 4);
      }
    }
    return cloud;
  });
}

void write_cloud(const std::filesystem::path& path, const CloudFile& cloud) {
  if (require_format(path) != CloudFormat::Kitti) throw FileError(path, "only .bin is supported");
  std::vector<float> values = cloud.floats;
  values.insert(values.end(), cloud.doubles.begin(), cloud.doubles.end());
  write_atomically(path, {reinterpret_cast<const char*>(values.data()), 4 * values.size()});
}

}  // namespace voxreg::io
