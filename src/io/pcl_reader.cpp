#include "io/pcl_reader.hpp"

#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <sstream>

#include <pcl/io/pcd_io.h>
#include <pcl/io/ply_io.h>

#include "io/add_point.hpp"
#include "io/descriptor.hpp"
#include "io/file_error.hpp"

namespace voxreg::io {
namespace {

/// Keeps PCL off stderr. Its verbosity is process-wide, so readers take turns.
class Silence {
 public:
  Silence() { pcl::console::setVerbosityLevel(pcl::console::L_ALWAYS); }
  ~Silence() { pcl::console::setVerbosityLevel(level_); }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;

 private:
  static inline std::mutex mutex_;
  std::lock_guard<std::mutex> lock_{mutex_};
  pcl::console::VERBOSITY_LEVEL level_ = pcl::console::getVerbosityLevel();
};

template <typename T>
double load(const std::uint8_t* bytes) {
  T value = 0;
  std::memcpy(&value, bytes, sizeof(T));
  return static_cast<double>(value);
}

struct Column {
  double (*load)(const std::uint8_t*) = nullptr;
  bool fits_float = true;
  std::size_t offset = 0;
};

Column to_column(const pcl::PCLPointField& field) {
  switch (field.datatype) {
    case pcl::PCLPointField::INT8:
      return {load<std::int8_t>, true, field.offset};
    case pcl::PCLPointField::UINT8:
      return {load<std::uint8_t>, true, field.offset};
    case pcl::PCLPointField::INT16:
      return {load<std::int16_t>, true, field.offset};
    case pcl::PCLPointField::UINT16:
      return {load<std::uint16_t>, true, field.offset};
    case pcl::PCLPointField::INT32:
      return {load<std::int32_t>, false, field.offset};
    case pcl::PCLPointField::UINT32:
      return {load<std::uint32_t>, false, field.offset};
    case pcl::PCLPointField::FLOAT32:
      return {load<float>, true, field.offset};
    case pcl::PCLPointField::FLOAT64:
      return {load<double>, false, field.offset};
    default:
      throw ParseError("PCL gave its field " + excerpt(field.name) + " an unknown type");
  }
}

/// Finds a field by name. The result's `load` is null if there is no such field.
Column find_column(const pcl::PCLPointCloud2& blob, const std::string& name) {
  for (const pcl::PCLPointField& field : blob.fields) {
    if (field.name == name) return to_column(field);
    if (field.name == name + kCheckedSigned) return {load<std::int64_t>, false, field.offset};
    if (field.name == name + kCheckedUnsigned) return {load<std::uint64_t>, false, field.offset};
  }
  return {};
}

template <typename T>
void add_points(const pcl::PCLPointCloud2& blob, const std::array<Column, 4>& columns,
                const Column& time, CloudFile& cloud) {
  for (std::size_t at = 0; at < blob.data.size(); at += blob.point_step) {
    std::array<T, 4> point = {};
    for (std::size_t i = 0; i < 4 && columns[i].load != nullptr; ++i) {
      point[i] = static_cast<T>(columns[i].load(&blob.data[at + columns[i].offset]));
    }
    std::optional<double> stamp;
    if (time.load != nullptr) stamp = time.load(&blob.data[at + time.offset]);
    add_point(cloud, point, stamp);
  }
}

CloudFile unpack(const pcl::PCLPointCloud2& blob, std::size_t points) {
  std::array<Column, 4> columns;
  for (std::size_t i = 0; i < 4; ++i) columns[i] = find_column(blob, kCheckedNames[i]);
  const Column time = find_column(blob, kCheckedTime);
  if (blob.data.size() != points * blob.point_step) throw ParseError("its points are damaged");
  CloudFile cloud;
  if (columns[0].fits_float && columns[1].fits_float && columns[2].fits_float) {
    cloud.floats.reserve(4 * points);
    add_points<float>(blob, columns, time, cloud);
  } else {
    cloud.doubles.reserve(4 * points);
    add_points<double>(blob, columns, time, cloud);
  }
  return cloud;
}

pcl::PCLPointCloud2 read_pcd(const CheckedCloud& checked) {
  const Silence silence;
  pcl::PCDReader reader;
  pcl::PCLPointCloud2 blob;
  Eigen::Vector4f origin;
  Eigen::Quaternionf orientation;
  int version = 0;
  int data_type = 0;
  unsigned int data_start = 0;
  std::istringstream header(checked.header);
  if (reader.readHeader(header, blob, origin, orientation, version, data_type, data_start) < 0) {
    throw ParseError("PCL does not accept its header");
  }
  blob.data.resize(checked.points * blob.point_step);
  int status = 0;
  if (checked.encoding == Encoding::Ascii) {
    std::istringstream body(checked.body);
    status = reader.readBodyASCII(body, blob, version);
  } else {
    status = reader.readBodyBinary(reinterpret_cast<const unsigned char*>(checked.body.data()),
                                   blob, version, checked.encoding == Encoding::Compressed, 0);
  }
  if (status < 0) throw ParseError("its points are damaged");
  return blob;
}

pcl::PCLPointCloud2 read_ply(const CheckedCloud& checked) {
  // PCL's PLY reader takes only a path, so pass the checked bytes through an in-memory file.
  const Descriptor file(::memfd_create("voxreg.ply", MFD_CLOEXEC));
  if (!file.is_open() || !file.write(checked.header) || !file.write(checked.body)) {
    throw ParseError("cannot hand it to PCL: " + last_error());
  }
  const Silence silence;
  pcl::PCLPointCloud2 blob;
  if (pcl::PLYReader().read("/proc/self/fd/" + std::to_string(file.number()), blob) < 0) {
    throw ParseError("PCL cannot read its vertices");
  }
  return blob;
}

}  // namespace

CloudFile decode_pcd(const CheckedCloud& checked) {
  return unpack(read_pcd(checked), checked.points);
}

CloudFile decode_ply(const CheckedCloud& checked) {
  return unpack(read_ply(checked), checked.points);
}

}  // namespace voxreg::io
