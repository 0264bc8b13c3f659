#include "study.hpp"

#include <algorithm>
#include <cstdio>

#include "cli/messages.hpp"

namespace voxreg::accuracy {

const char* name_of(Split split) {
  return split == Split::Fit ? "fit" : "report";
}

std::uint64_t world_of(Split split) {
  return split == Split::Fit ? 1 : 101;
}

bool Study::wants(const std::string& set) const {
  return sets.empty() || std::count(sets.begin(), sets.end(), set) > 0;
}

bool Study::wants(Split split) const {
  return only_split.empty() || only_split == name_of(split);
}

std::vector<std::filesystem::path> Study::folders() const {
  std::vector<std::filesystem::path> found;
  for (const std::filesystem::path& root : data) {
    for (const auto& entry : std::filesystem::directory_iterator(root)) {
      if (entry.is_directory() && wants(entry.path().filename())) found.push_back(entry);
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

void Study::report(const std::string& test, const std::string& set, const std::string& split,
                   const cli::Json& figures) const {
  ++rows;
  if (json) {
    cli::Json row = {{"test", test}, {"set", set}, {"split", split}};
    row.update(figures);
    cli::print_json(row);
  } else {
    std::printf("%-18s %-14s %-6s", test.c_str(), cli::printable(set).c_str(), split.c_str());
    for (const auto& [name, value] : figures.items()) {
      value.is_number() ? std::printf("  %s %.4g", name.c_str(), value.get<double>())
                        : std::printf("  %s", cli::printable(value.get<std::string>()).c_str());
    }
    std::putchar('\n');
  }
  std::fflush(stdout);
}

}  // namespace voxreg::accuracy
