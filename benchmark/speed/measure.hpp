#pragma once

#include <cstddef>
#include <optional>

#include <voxreg/context.hpp>

#include "cli/trajectory_error.hpp"
#include "job.hpp"

namespace voxreg::bench {

struct Repetitions {
  int exactly = 0;  ///< 0 chooses whole laps that take a second or two, or 200 steps of a period.
  int least = 1;    ///< The minimum when the number is chosen automatically.
};

/// The accuracy of the poses over all timed repetitions.
struct Accuracy {
  Status status = Status::Converged;  ///< The first failure, if there was one.
  double iterations = 0.0;            ///< The mean.
  cli::PoseError worst;               ///< Allowed misses are left out.
  int misses = 0;                     ///< Repetitions that did not converge within the bound.
};

struct Measurement {
  int repetitions = 0;
  double median_ms = 0.0;
  double p99_ms = 0.0;
  /// For a job with a period: the mean CPU time of all threads, from one step's start to the next.
  std::optional<double> cpu_ms;
  std::size_t points = 0;
  bool valid = true;  ///< The poses converged within the job's bound, as far as it asks.
  std::optional<Accuracy> accuracy;
  std::optional<Answer> answer;  ///< The last timed repetition's.
  std::size_t allocations = 0;   ///< During the timed steps.
  StageTimes stage_ms;           ///< The mean per step.
};

/// Warms the job up, then times it. `context` is the job's, or null if it has none.
Measurement measure(const Job& job, const Context* context, Repetitions repetitions);

}  // namespace voxreg::bench
