#pragma once

// What every test of accuracy is given, and how it reports.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <voxreg/context.hpp>

#include "cli/json.hpp"

namespace voxreg::accuracy {

inline constexpr double kDegree = static_cast<double>(EIGEN_PI) / 180;

/// Constants may be fitted on the first kind of trial. The second is only reported.
enum class Split : std::uint8_t { Fit, Report };
inline constexpr Split kSplits[] = {Split::Fit, Split::Report};

const char* name_of(Split split);

/// The seed of a split's simulated worlds.
std::uint64_t world_of(Split split);

struct Study {
  std::vector<std::filesystem::path> data;  ///< With none, the scans are simulated.
  std::vector<std::string> sets;            ///< With none, all are used.
  std::string only_split;
  std::uint64_t seed = 1;
  ContextOptions context;
  bool list = false;
  bool json = false;
  mutable int rows = 0;  ///< How many have been printed.

  [[nodiscard]] bool wants(const std::string& set) const;
  [[nodiscard]] bool wants(Split split) const;
  /// The wanted subfolders of `data`, sorted.
  [[nodiscard]] std::vector<std::filesystem::path> folders() const;

  /// Prints one line at once: `figures`, after the names of the test, the set and the split.
  void report(const std::string& test, const std::string& set, const std::string& split,
              const cli::Json& figures) const;
};

}  // namespace voxreg::accuracy
