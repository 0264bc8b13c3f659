#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <voxreg/geometry.hpp>

namespace voxreg::cli {

struct Trajectory {
  const char* label;
  std::vector<Pose> poses;
};

/// A drawing of a trajectory from above, x to the right and y up, with a scale bar. `reference` may
/// be empty; it is moved to the same start. `title` may hold any bytes, and stays text.
std::string trajectory_svg(std::string_view title, const Trajectory& estimate,
                           const Trajectory& reference);

}  // namespace voxreg::cli
