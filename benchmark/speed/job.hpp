#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <voxreg/options.hpp>
#include <voxreg/result.hpp>
#include <voxreg/statistics.hpp>

#include "answer.hpp"
#include "cli/trajectory_error.hpp"

namespace voxreg::bench {

/// Gives access to a context that the workload creates for itself, as the PCL classes do.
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
  cli::PoseError bound;
  /// The share of the steps that may fail to converge within `bound`. Even these must not converge
  /// farther than `kLieMetres` from the right pose.
  double allowed_misses = 0.0;
  static constexpr double kLieMetres = 1.0;
  std::size_t points = 0;  ///< Input points of one step.
  /// If positive, the timed steps start this far apart, as a sensor's scans arrive.
  std::chrono::milliseconds period{0};
  std::optional<OwnContext> own_context;
  /// Not timed. What the last run found, if that is something other than a pose.
  std::function<Answer()> answer;
};

/// Times `work()`, which makes its output afresh. `to_answer(output)` is not timed.
template <typename Work, typename Convert>
Job answering_job(std::size_t points, const Work& work, const Convert& to_answer) {
  const auto output = std::make_shared<decltype(work())>();
  Job job;
  job.points = points;
  job.run = [output, work](std::size_t) {
    *output = work();
    return std::optional<Result>();
  };
  job.answer = [output, to_answer] { return Answer(to_answer(*output)); };
  return job;
}

}  // namespace voxreg::bench
