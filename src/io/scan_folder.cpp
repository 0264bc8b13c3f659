#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <voxreg/io.hpp>

#include "io/cloud_format.hpp"
#include "io/file_error.hpp"
#include "io/text.hpp"

namespace voxreg::io {
namespace {

namespace fs = std::filesystem;

/// Returns a sort key with the name's integers padded to one width, so that they compare by value.
/// The fraction of a timestamp such as "1700000000.25" already sorts correctly.
std::string natural_key(const std::string& name) {
  constexpr std::size_t kWidth = 32;
  constexpr const char* kDigits = "0123456789";
  constexpr std::size_t kStampDigits = 9;
  std::string key;
  std::size_t previous_digits = 0;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of(kDigits, at), name.size()) - at;
    if (digits == 0) {
      if (name[at] != '.') previous_digits = 0;
      key += name[at++];
      continue;
    }
    if (previous_digits < kStampDigits) key.append(kWidth - std::min(digits, kWidth), '0');
    key.append(name, at, digits);
    previous_digits = digits;
    at += digits;
  }
  return key;
}

/// Ranks how likely a file is to be something other than one of the folder's scans.
std::size_t doubt(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".bin" || extension == ".pcd" || extension == ".ply") return 0;
  if (extension == ".xyz" || extension == ".csv") return 1;
  return extension == ".txt" ? 3 : 2;
}

}  // namespace

std::vector<fs::path> list_scans(const fs::path& folder) {
  std::array<std::vector<std::pair<std::string, fs::path>>, 4> by_doubt;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const std::optional<CloudFormat> format = find_format(path);
    std::error_code ignored;
    if (!format || path.filename().string().front() == '.' || entry->is_directory(ignored))
      continue;
    by_doubt[doubt(path)].emplace_back(natural_key(path.stem().string()), path);
  }
  if (error) throw FileError(folder, error.message());

  // A survey's folder may hold a table of control points beside its scans.
  if (by_doubt[2].size() > by_doubt[1].size()) by_doubt[1].clear();
  for (auto& found : by_doubt) {
    if (found.empty()) continue;
    std::sort(found.begin(), found.end());
    std::vector<fs::path> scans;
    scans.reserve(found.size());
    for (auto& scan : found) scans.push_back(std::move(scan.second));
    return scans;
  }
  throw FileError(folder,
                  "it holds no .bin, .pcd, .ply, .las, .laz, .xyz, .asc, .pts, .txt or .csv files");
}

}  // namespace voxreg::io
