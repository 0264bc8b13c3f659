#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include <voxreg/options.hpp>
#include <voxreg/result.hpp>
#include <voxreg/statistics.hpp>

#include "io/trajectory_error.hpp"

namespace voxreg::bench {

/// Reaches a context that the work makes for itself, as the PCL classes do.
struct OwnContext {
  std::function<void(const ContextOptions&)> configure;
  std::function<Statistics()> statistics;
};

/// Work that is ready to be timed. A lap is steps 0, 1, ... in order, and a repetition is one step.
struct Job {
  /// Not timed. Runs before each lap.
  std::function<void()> start_lap = [] {};
  /// Timed. Gives no result if the work finds no pose.
  std::function<std::optional<Result>(std::size_t step)> run;
  /// The right pose of each step. Its size is the lap's length.
  std::vector<Pose> expected{Pose::Identity()};
  io::PoseError bound;
  std::size_t points = 0;  ///< Input points of one step.
  std::optional<OwnContext> own_context;
};

}  // namespace voxreg::bench
