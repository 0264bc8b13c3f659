#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include <voxreg/geometry.hpp>
#include <voxreg/point_view.hpp>

namespace voxreg::io {

/// A file's points as x, y, z, intensity, in the precision that the file holds. One of the two
/// vectors is empty. Non-finite points are kept, for the library to count.
struct CloudFile {
  std::vector<float> floats;
  std::vector<double> doubles;
  /// Per-point timestamps in the file's own unit, or empty. `SweepClock` converts them to seconds.
  std::vector<double> stamps;
  std::size_t missing_returns = 0;  ///< Points at exactly (0, 0, 0), which were left out.

  [[nodiscard]] std::size_t size() const { return (floats.size() + doubles.size()) / 4; }
  [[nodiscard]] PointView view() const {
    return doubles.empty() ? voxreg::view(floats.data(), size(), 4)
                           : voxreg::view(doubles.data(), size(), 4);
  }
};

/// Reads a cloud in the format that its extension names. Throws `FileError`.
CloudFile read_cloud(const std::filesystem::path& path);

/// Writes a cloud in the format that the extension names. A failure leaves an old file whole.
void write_cloud(const std::filesystem::path& path, const CloudFile& cloud);

}  // namespace voxreg::io
