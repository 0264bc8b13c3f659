#pragma once

// Files for the tests of src/io and src/cli.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include <voxreg/io.hpp>

#include "io/descriptor.hpp"
#include "io/file_error.hpp"

namespace voxreg::test {

namespace fs = std::filesystem;

/// A temporary folder that is removed with the object.
class Scratch {
 public:
  Scratch() {
    std::string pattern = fs::temp_directory_path() / "voxreg-test-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary folder");
    folder_ = pattern;
  }
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] fs::path path(const std::string& name) const { return folder_ / name; }

  fs::path write(const std::string& name, const std::string& bytes) {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

 private:
  fs::path folder_;
};

inline std::string content(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

/// `io::read_cloud` with one argument, as `refuses` takes it.
inline io::CloudFile read_cloud(const fs::path& path) {
  return io::read_cloud(path);
}

/// The folder of real scans; empty if VOXREG_DATA is not set.
inline fs::path real_data() {
  const char* folder = std::getenv("VOXREG_DATA");
  return folder == nullptr ? "" : folder;
}

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in: " << text;
}

/// Whether `use(path)` throws a `FileError` that names the file and `cause`.
template <typename Use>
testing::AssertionResult refuses(const Use& use, const fs::path& path, const std::string& cause) {
  try {
    use(path);
  } catch (const io::FileError& error) {
    const testing::AssertionResult named = contains(error.what(), path.string());
    return named ? contains(error.what(), cause) : named;
  }
  return testing::AssertionFailure() << "accepted; expected '" << cause << "'";
}

inline std::string read_some(const io::Descriptor& file) {
  std::string text(4096, '\0');
  text.resize(std::max<ssize_t>(0, ::read(file.number(), text.data(), text.size())));
  return text;
}

}  // namespace voxreg::test
