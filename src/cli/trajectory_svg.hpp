#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <voxreg/geometry.hpp>

namespace voxreg::cli {

/// A drawing of a trajectory from above, x to the right and y up, with a scale bar. `reference` may
/// be empty; it is moved to the same start. `title` may hold any bytes, and stays text.
std::string trajectory_svg(std::string_view title, const std::vector<Pose>& estimate,
                           const std::vector<Pose>& reference);

}  // namespace voxreg::cli
