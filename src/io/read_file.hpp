#pragma once

#include <filesystem>
#include <new>
#include <string>

#include "io/file_error.hpp"

namespace voxreg::io {

/// All the bytes of a file or a pipe. Throws `FileError`.
std::string read_file(const std::filesystem::path& path);

/// Runs `parse` on the file's bytes, and adds the file's name to any error message.
template <typename Parser>
auto parse_file(const std::filesystem::path& path, const Parser& parse) {
  try {
    return parse(read_file(path));
  } catch (const ParseError& error) {
    throw FileError(path, error.what());
  } catch (const std::bad_alloc&) {
    throw FileError(path, "there is not enough memory to read it");
  }
}

}  // namespace voxreg::io
