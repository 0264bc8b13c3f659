#include "io/cloud_encoder.hpp"

#include <cmath>

#include "io/text.hpp"

namespace voxreg::io {
namespace {

template <typename T>
std::string with_bytes(std::string header, const std::vector<T>& values) {
  header.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  return header;
}

template <typename T>
std::string with_rows(std::string header, const std::vector<T>& values, char separator) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    append_number(header, values[i]);
    header += i % 4 == 3 ? '\n' : separator;
  }
  return header;
}

std::string pcd_header(const std::string& count, bool doubles) {
  return std::string("# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\n") +
         "FIELDS x y z intensity\nSIZE " + (doubles ? "8 8 8 8" : "4 4 4 4") +
         "\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH " + count +
         "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS " + count + "\nDATA binary\n";
}

std::string ply_header(const std::string& count, bool doubles) {
  std::string header = "ply\nformat binary_little_endian 1.0\nelement vertex " + count + "\n";
  for (const char* name : {"x\n", "y\n", "z\n", "intensity\n"}) {
    header.append(doubles ? "property double " : "property float ").append(name);
  }
  return header + "end_header\n";
}

template <typename T>
std::string encode(const std::vector<T>& values, CloudFormat format) {
  const std::string count = std::to_string(values.size() / 4);
  constexpr bool kDoubles = std::is_same_v<T, double>;
  switch (format) {
    case CloudFormat::Pcd:
      return with_bytes(pcd_header(count, kDoubles), values);
    case CloudFormat::Ply:
      return with_bytes(ply_header(count, kDoubles), values);
    case CloudFormat::Text:
      return with_rows("", values, ' ');
    case CloudFormat::Csv:
      return with_rows("x,y,z,intensity\n", values, ',');
    case CloudFormat::Kitti:
      break;
  }
  return with_bytes("", std::vector<float>(values.begin(), values.end()));
}

}  // namespace

bool fits_float(const std::vector<double>& points) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i % 4 != 3 && std::abs(points[i] - static_cast<float>(points[i])) > 1e-3) return false;
  }
  return true;
}

std::string encode_cloud(const CloudFile& cloud, CloudFormat format) {
  return cloud.doubles.empty() ? encode(cloud.floats, format) : encode(cloud.doubles, format);
}

}  // namespace voxreg::io
