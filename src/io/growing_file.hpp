#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "io/descriptor.hpp"

namespace voxreg::io {

/// A file that is appended to without buffering, so that a killed process loses nothing already
/// appended. An existing file stays intact until the first append replaces it. Throws `FileError`.
class GrowingFile {
 public:
  /// Only checks that `path` can be written.
  explicit GrowingFile(std::filesystem::path path);

  /// Appends `bytes`. On a failure, a regular file is truncated back to its previous size.
  void append(std::string_view bytes);
  /// Flushes to the disk.
  void close();

 private:
  std::filesystem::path path_;
  std::optional<Descriptor> file_;
  std::optional<off_t> size_;  ///< Set only for a regular file that may be truncated.
};

}  // namespace voxreg::io
