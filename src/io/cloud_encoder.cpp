#include "io/cloud_encoder.hpp"

#include <cmath>

#include "io/text.hpp"

namespace voxreg::io {
namespace {

using Marks = std::vector<Mark>;

template <typename T>
void append_bytes(std::string& file, const T* values, std::size_t count) {
  file.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

template <typename T>
std::string with_bytes(std::string file, const std::vector<T>& values, const Marks* marks,
                       CloudFormat format) {
  if (marks == nullptr) {
    append_bytes(file, values.data(), values.size());
    return file;
  }
  file.reserve(file.size() + marks->size() * (4 * sizeof(T) + 8));
  for (std::size_t i = 0; i < marks->size(); ++i) {
    const auto& [colour, label] = (*marks)[i];
    append_bytes(file, &values[4 * i], 4);
    if (format == CloudFormat::Pcd) {
      const std::uint8_t packed[] = {colour[2], colour[1], colour[0], 255};  // 0xAARRGGBB.
      append_bytes(file, packed, 4);
    } else {
      append_bytes(file, colour.data(), 3);
    }
    append_bytes(file, &label, 1);
  }
  return file;
}

template <typename T>
std::string with_rows(std::string file, const std::vector<T>& values, const Marks* marks,
                      char separator) {
  for (std::size_t at = 0; at < values.size(); at += 4) {
    for (std::size_t i = 0; i < 4; ++i) {
      append_number(file, values[at + i]);
      file += separator;
    }
    if (marks != nullptr) {
      const auto& [colour, label] = (*marks)[at / 4];
      for (const int channel : colour) file += std::to_string(channel) + separator;
      file += std::to_string(label) + separator;
    }
    file.back() = '\n';
  }
  return file;
}

/// The colour field is "rgba": PCD's "rgb" is a float, and many opaque colours would read as NaN.
std::string pcd_header(const std::string& count, bool doubles, bool marked) {
  const auto line = [marked](const std::string& always, const char* for_marks) {
    return always + (marked ? for_marks : "") + "\n";
  };
  return "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\n" +
         line("FIELDS x y z intensity", " rgba label") +
         line(doubles ? "SIZE 8 8 8 8" : "SIZE 4 4 4 4", " 4 4") + line("TYPE F F F F", " U U") +
         line("COUNT 1 1 1 1", " 1 1") + "WIDTH " + count +
         "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS " + count + "\nDATA binary\n";
}

std::string ply_header(const std::string& count, bool doubles, bool marked) {
  std::string header = "ply\nformat binary_little_endian 1.0\nelement vertex " + count + "\n";
  for (const char* name : {"x\n", "y\n", "z\n", "intensity\n"}) {
    header.append(doubles ? "property double " : "property float ").append(name);
  }
  if (marked) {
    header += "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    header += "property uint label\n";
  }
  return header + "end_header\n";
}

template <typename T>
std::string encode(const std::vector<T>& values, CloudFormat format, const Marks* marks) {
  const std::string count = std::to_string(values.size() / 4);
  constexpr bool kDoubles = std::is_same_v<T, double>;
  const bool marked = marks != nullptr;
  switch (format) {
    case CloudFormat::Pcd:
      return with_bytes(pcd_header(count, kDoubles, marked), values, marks, format);
    case CloudFormat::Ply:
      return with_bytes(ply_header(count, kDoubles, marked), values, marks, format);
    case CloudFormat::Text:
      return with_rows(marked ? "# x y z intensity red green blue label\n" : "", values, marks,
                       ' ');
    case CloudFormat::Csv:
      return with_rows(marked ? "x,y,z,intensity,red,green,blue,label\n" : "x,y,z,intensity\n",
                       values, marks, ',');
    case CloudFormat::Kitti:
      break;
  }
  return with_bytes("", std::vector<float>(values.begin(), values.end()), nullptr, format);
}

}  // namespace

bool fits_float(const std::vector<double>& points) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i % 4 != 3 && std::abs(points[i] - static_cast<float>(points[i])) > 1e-3) return false;
  }
  return true;
}

std::string encode_cloud(const CloudFile& cloud, CloudFormat format, const Marks* marks) {
  return cloud.doubles.empty() ? encode(cloud.floats, format, marks)
                               : encode(cloud.doubles, format, marks);
}

}  // namespace voxreg::io
