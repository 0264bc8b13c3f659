#pragma once

#include <filesystem>
#include <string>

#include <voxreg/errors.hpp>

namespace voxreg::io {

/// A file that cannot be read or written. The message is "NAME: cause".
class FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : Error(path.string() + ": " + cause) {}
};

/// What parsers throw, since they see bytes and no name. `parse_file` makes it a `FileError`.
class ParseError : public Error {
 public:
  using Error::Error;
};

}  // namespace voxreg::io
