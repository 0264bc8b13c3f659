#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include <voxreg/result.hpp>

#include "trajectory_error.hpp"

namespace voxreg::bench {

/// Work that is ready to be timed. A lap is steps 0, 1, ... in order, and a repetition is one step.
struct Job {
  /// Not timed. Runs before each lap.
  std::function<void()> start_lap = [] {};
  /// Timed. Gives no result if the work finds no pose.
  std::function<std::optional<Result>(std::size_t step)> run;
  /// The right pose of each step. Its size is the lap's length.
  std::vector<Pose> expected{Pose::Identity()};
  PoseError bound;
  std::size_t points = 0;  ///< Input points of one step.
};

}  // namespace voxreg::bench
