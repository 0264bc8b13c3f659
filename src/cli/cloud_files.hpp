#pragma once

// Reads and writes one cloud in any format that this program has, Python's included.

#include <filesystem>
#include <string>

#include "cli/python_formats.hpp"

namespace CLI {
class App;
}

namespace voxreg::cli {

/// The flags that say how scans are read. An empty one was not given.
struct InputFlags {
  void declare(CLI::App& app);
  /// Also declares those that only a bag has a use for.
  void declare_with_bags(CLI::App& app);

  std::string bin_layout;
  std::string topic;
  std::string imu_topic;
};

/// Throws unless this program reads that format, and the flags are valid.
void check_cloud_input(const std::filesystem::path& path, const InputFlags& flags);
io::CloudFile read_cloud(const std::filesystem::path& path, const InputFlags& flags);

/// Throws `FileError` if `path` plainly cannot be written, or cannot hold what `extra` names.
void check_cloud_output(const std::filesystem::path& path, const char* extra = nullptr);
void write_cloud(const std::filesystem::path& path, const io::CloudFile& cloud,
                 const io::Extras& extras, const Origin& origin);

}  // namespace voxreg::cli
