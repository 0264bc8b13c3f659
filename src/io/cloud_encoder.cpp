#include "io/cloud_encoder.hpp"

#include <cmath>

#include <voxreg/detail/interruption.hpp>

#include "io/text.hpp"

namespace voxreg::io {
namespace {

const char* pick(const Extras& extras, const char* for_marks, const char* for_normals) {
  return !extras.marks.empty() ? for_marks : !extras.normals.empty() ? for_normals : "";
}

template <typename T>
void append_bytes(std::string& file, const T* values, std::size_t count) {
  file.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

void append_mark(std::string& file, const Mark& mark, CloudFormat format) {
  const auto& [colour, label] = mark;
  if (format == CloudFormat::Pcd) {
    const std::uint8_t packed[] = {colour[2], colour[1], colour[0], 255};  // 0xAARRGGBB.
    append_bytes(file, packed, 4);
  } else {
    append_bytes(file, colour.data(), 3);
  }
  append_bytes(file, &label, 1);
}

template <typename T>
std::string with_bytes(std::string file, const std::vector<T>& values, const Extras& extras,
                       CloudFormat format) {
  if (extras.marks.empty() && extras.normals.empty()) {
    append_bytes(file, values.data(), values.size());
    return file;
  }
  file.reserve(file.size() + values.size() * (sizeof(T) + 3));
  for (std::size_t i = 0; i < values.size() / 4; ++i) {
    append_bytes(file, &values[4 * i], 4);
    if (!extras.marks.empty()) append_mark(file, extras.marks[i], format);
    if (!extras.normals.empty()) append_bytes(file, extras.normals[i].data(), 3);
  }
  return file;
}

template <typename T>
std::string with_rows(std::string file, const std::vector<T>& values, const Extras& extras,
                      char separator) {
  const auto append_cells = [&](const auto* numbers, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      append_number(file, numbers[i]);
      file += separator;
    }
  };
  for (std::size_t i = 0; i < values.size() / 4; ++i) {
    detail::stop_if_interrupted(i);
    append_cells(&values[4 * i], 4);
    if (!extras.marks.empty()) {
      const auto& [colour, label] = extras.marks[i];
      for (const int channel : colour) file += std::to_string(channel) + separator;
      file += std::to_string(label) + separator;
    }
    if (!extras.normals.empty()) append_cells(extras.normals[i].data(), 3);
    file.back() = '\n';
  }
  return file;
}

/// The colour field is "rgba": PCD's "rgb" is a float, and many opaque colours would read as NaN.
std::string pcd_header(const std::string& count, bool doubles, const Extras& extras) {
  const auto line = [&](const std::string& always, const char* for_marks, const char* for_normals) {
    return always + pick(extras, for_marks, for_normals) + "\n";
  };
  return "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\n" +
         line("FIELDS x y z intensity", " rgba label", " normal_x normal_y normal_z") +
         line(doubles ? "SIZE 8 8 8 8" : "SIZE 4 4 4 4", " 4 4", " 4 4 4") +
         line("TYPE F F F F", " U U", " F F F") + line("COUNT 1 1 1 1", " 1 1", " 1 1 1") +
         "WIDTH " + count + "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS " + count +
         "\nDATA binary\n";
}

std::string ply_header(const std::string& count, bool doubles, const Extras& extras) {
  std::string header = "ply\nformat binary_little_endian 1.0\nelement vertex " + count + "\n";
  for (const char* name : {"x\n", "y\n", "z\n", "intensity\n"}) {
    header.append(doubles ? "property double " : "property float ").append(name);
  }
  header +=
      pick(extras,
           "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uint label\n",
           "property float nx\nproperty float ny\nproperty float nz\n");
  return header + "end_header\n";
}

template <typename T>
std::string encode(const std::vector<T>& values, CloudFormat format, const Extras& extras) {
  const std::string count = std::to_string(values.size() / 4);
  constexpr bool kDoubles = std::is_same_v<T, double>;
  switch (format) {
    case CloudFormat::Pcd:
      return with_bytes(pcd_header(count, kDoubles, extras), values, extras, format);
    case CloudFormat::Ply:
      return with_bytes(ply_header(count, kDoubles, extras), values, extras, format);
    case CloudFormat::Text:
      return with_rows(
          pick(extras, "# x y z intensity red green blue label\n", "# x y z intensity nx ny nz\n"),
          values, extras, ' ');
    case CloudFormat::Csv:
      return with_rows(std::string("x,y,z,intensity") +
                           pick(extras, ",red,green,blue,label", ",nx,ny,nz") + "\n",
                       values, extras, ',');
    case CloudFormat::Pts:
      return with_rows(count + "\n", values, extras, ' ');
    case CloudFormat::Kitti:
    case CloudFormat::Las:
      break;
  }
  return with_bytes("", std::vector<float>(values.begin(), values.end()), {}, format);
}

}  // namespace

bool fits_float(const std::vector<double>& points) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i % 4 != 3 && std::abs(points[i] - static_cast<float>(points[i])) > 1e-3) return false;
  }
  return true;
}

CloudFile narrowed(std::vector<double> points) {
  CloudFile cloud;
  if (fits_float(points)) {
    cloud.floats.assign(points.begin(), points.end());
  } else {
    cloud.doubles = std::move(points);
  }
  return cloud;
}

std::string encode_cloud(const CloudFile& cloud, CloudFormat format, const Extras& extras) {
  return cloud.doubles.empty() ? encode(cloud.floats, format, extras)
                               : encode(cloud.doubles, format, extras);
}

}  // namespace voxreg::io
