#pragma once

// What the commands show of a saved map.

#include <string>

namespace voxreg::cli {

void describe_map(const std::string& file, bool as_json);

/// Writes each voxel's mean, number of points and normal to a cloud file, and reports it.
void export_map(const std::string& file, const std::string& output, bool as_json);

}  // namespace voxreg::cli
