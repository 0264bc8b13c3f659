#pragma once

// The formats that Python's libraries read. The Python package provides them when it is imported.

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <voxreg/io.hpp>

#include "io/cloud_encoder.hpp"
#include "io/motion_file.hpp"

namespace voxreg::cli {

/// The scans of one topic of a bag.
class Bag {
 public:
  virtual ~Bag() = default;

  /// One thread at a time may call it. It is fastest with increasing numbers.
  virtual io::CloudFile read(std::size_t scan) = 0;

  std::vector<double> stamps;  ///< Each scan's time, in seconds. They increase.
  std::vector<io::GyroSample> gyro;
  std::vector<std::string> warnings;
};

/// Where the points of a cloud that is written came from. A LAS file takes its units, its scale and
/// its coordinate system from there.
struct Origin {
  std::filesystem::path file;
  bool same_points = false;  ///< If set, it takes each point's other fields too.
};

/// All calls throw `FileError`.
class PythonFormats {
 public:
  virtual ~PythonFormats() = default;

  [[nodiscard]] virtual io::CloudFile read_las(const std::filesystem::path& path) const = 0;
  virtual void check_las_output(const std::filesystem::path& path) const = 0;
  virtual void write_las(const std::filesystem::path& path, const io::CloudFile& cloud,
                         const io::Extras& extras, const Origin& origin) const = 0;
  /// An empty `topic` is the only one with clouds, and an empty `imu_topic` is none.
  [[nodiscard]] virtual std::unique_ptr<Bag> open_bag(const std::filesystem::path& path,
                                                      const std::string& topic,
                                                      const std::string& imu_topic) const = 0;

  static inline const PythonFormats* provided = nullptr;  ///< Null in the compiled command.
};

}  // namespace voxreg::cli
