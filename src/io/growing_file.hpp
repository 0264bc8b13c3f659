#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "io/descriptor.hpp"

namespace voxreg::io {

/// A file that is written a piece at a time with no buffer, so that a killed process leaves every
/// piece so far. An older file stays whole until the first piece replaces it. Throws `FileError`.
class GrowingFile {
 public:
  /// Only checks that `path` can be written.
  explicit GrowingFile(std::filesystem::path path);

  /// A failure leaves a regular file without any of `bytes`.
  void append(std::string_view bytes);
  /// Flushes to the disk.
  void close();

 private:
  std::filesystem::path path_;
  std::optional<Descriptor> file_;
  std::optional<off_t> size_;  ///< Only for a file of its own, which may be cut back.
};

}  // namespace voxreg::io
