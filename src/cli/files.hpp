#pragma once

// Checks on the files that a command line names.

#include <filesystem>
#include <string>
#include <vector>

namespace voxreg::cli {

/// Whether `path` is a saved map, by its first bytes or its extension.
bool is_map(const std::filesystem::path& path);

/// Throws `FileError` if a map cannot be written to `path`, or its extension is a cloud format's.
void check_map_output(const std::filesystem::path& path);

/// Throws `FileError` if an output would replace an input or another output. Skips empty paths.
void check_distinct(const std::vector<std::filesystem::path>& outputs,
                    std::vector<std::filesystem::path> inputs);

/// Throws `FileError` if `folder` holds one of `names`, but not `mark`, which every run leaves.
/// Such a file is the user's own, as a recording's poses.txt is.
void check_replaceable(const std::filesystem::path& folder, const std::filesystem::path& mark,
                       const std::vector<std::string>& names);

/// Makes an output's folder, and takes it away again if nothing but an empty `inner` came to be in
/// it.
class OutputFolder {
 public:
  OutputFolder(std::filesystem::path path, const std::filesystem::path& input,
               const char* inner = "");
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

 private:
  std::filesystem::path path_;
  const char* inner_;
  bool is_new_ = false;
};

}  // namespace voxreg::cli
