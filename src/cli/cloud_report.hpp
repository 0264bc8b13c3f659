#pragma once

#include <cstddef>
#include <string>

#include <voxreg/result.hpp>

#include "cli/json.hpp"

namespace voxreg::cli {

/// How many points of a file or folder were used, and why the others were dropped.
struct CloudReport {
  std::string file;
  std::size_t missing_returns = 0;
  PointCounts counts;

  [[nodiscard]] std::size_t in_file() const { return counts.input + missing_returns; }
};

Json json_of(const CloudReport& cloud);
void print_cloud(const char* name, const CloudReport& cloud);

}  // namespace voxreg::cli
