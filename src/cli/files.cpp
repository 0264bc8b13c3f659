#include "cli/files.hpp"

#include <fstream>
#include <string>

#include <voxreg/errors.hpp>

#include "io/atomic_file.hpp"
#include "io/cloud_format.hpp"
#include "io/text.hpp"

namespace voxreg::cli {

namespace fs = std::filesystem;

bool is_map(const fs::path& path) {
  if (io::lower_case(path.extension().string()) == ".voxmap") return true;
  // Do not peek into a pipe, which would consume its first bytes.
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string start(8, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), 8);
  return start == "VOXRGMAP";
}

void check_map_output(const fs::path& path) {
  if (io::find_format(path)) throw FileError(path, "a map is not a cloud; name it .voxmap");
  for (const char* other : {".ptx", ".vtk", ".npy"}) {
    if (io::lower_case(path.extension().string()) == other)
      throw FileError(path,
                      "voxreg does not write that format; a map is .voxmap, and a cloud .pcd, "
                      ".ply, .laz or .csv");
  }
  io::check_writable(path);
}

void check_distinct(const std::vector<fs::path>& outputs, std::vector<fs::path> inputs) {
  std::error_code error;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  for (fs::path& input : inputs) input = resolved(input);
  for (const fs::path& output : outputs) {
    const fs::path place = resolved(output);
    if (output.empty() || place.empty() || fs::is_other(output, error)) continue;
    for (const fs::path& input : inputs) {
      if (input == place) throw FileError(output, "it is also an input or another output");
    }
    inputs.push_back(place);
  }
}

void check_replaceable(const fs::path& folder, const fs::path& mark,
                       const std::vector<std::string>& names) {
  std::error_code ignored;
  if (fs::exists(folder / mark, ignored)) return;
  for (const std::string& name : names) {
    if (!fs::is_regular_file(folder / name, ignored)) continue;
    throw FileError(
        folder / name,
        "it would be replaced, and the folder has no " + mark.string() +
            " from an earlier run of this command; move the file, or choose another --output");
  }
}

OutputFolder::OutputFolder(fs::path path, const fs::path& input, const char* inner)
    : path_(std::move(path)), inner_(inner) {
  std::error_code error;
  if (fs::equivalent(path_, input, error))
    throw FileError(path_, "it is the input too, where the maps would pass for scans");
  is_new_ = fs::create_directories(path_, error);
  if (error) throw FileError(path_, "it cannot be made a folder: " + error.message());
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  if (is_new_) fs::remove(path_ / inner_, ignored), fs::remove(path_, ignored);
}

}  // namespace voxreg::cli
