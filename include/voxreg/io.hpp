#pragma once

// Reads and writes cloud and pose files. Link `voxreg::io`. Any number of threads may call these
// functions at once. They throw `FileError`, whose message names the file and the cause.

#include <cstddef>
#include <filesystem>
#include <vector>

#include <voxreg/errors.hpp>
#include <voxreg/export.hpp>
#include <voxreg/geometry.hpp>
#include <voxreg/point_view.hpp>

namespace voxreg::io {

/// A file's points as x, y, z, intensity, in the precision that the file holds. One of the two
/// vectors is empty. Non-finite points are kept, for the library to count.
struct CloudFile {
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<double> stamps;      ///< Each point's time as the file has it, in any unit; or empty.
  bool stamps_in_seconds = false;  ///< Set if the format fixes that unit.
  std::size_t missing_returns = 0;  ///< Points at exactly (0, 0, 0), which were left out.

  [[nodiscard]] std::size_t size() const { return (floats.size() + doubles.size()) / 4; }
  /// Valid while this object lives and does not change.
  [[nodiscard]] PointView view() const {
    return doubles.empty() ? voxreg::view(floats.data(), size(), 4)
                           : voxreg::view(doubles.data(), size(), 4);
  }
};

/// How a `.bin` file, which has no header, stores a point: x, y, z, then any intensity and others.
struct BinLayout {
  /// From 3 to 64. With 0 it is 5 for nuScenes' `.pcd.bin` and otherwise KITTI's 4, and a file
  /// whose values plainly have another layout is refused.
  int values = 0;
  Scalar scalar = Scalar::Float32;
};

/// Reads a cloud in the format that its extension names.
VOXREG_API CloudFile read_cloud(const std::filesystem::path& path, const BinLayout& layout = {});

/// Writes x, y, z and intensity in the format that the extension names. A failure leaves an
/// existing file intact.
VOXREG_API void write_cloud(const std::filesystem::path& path, const CloudFile& cloud);

/// Reads one pose from each line: a row-major 3 x 4 as in KITTI, a 4 x 4, or a TUM row.
VOXREG_API std::vector<Pose> read_poses(const std::filesystem::path& path);

/// Writes KITTI rows that read back exactly. A failure leaves an existing file intact.
VOXREG_API void write_poses(const std::filesystem::path& path, const std::vector<Pose>& poses);

/// A folder's scans in natural order: "2.bin" before "10.bin". Hidden files are left out, and so
/// are text files beside scans of a likelier format, since those are poses, times or notes.
VOXREG_API std::vector<std::filesystem::path> list_scans(const std::filesystem::path& folder);

}  // namespace voxreg::io
