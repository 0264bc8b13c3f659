#include "measure.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <thread>
#include <vector>

#include "stages.hpp"
#include "timing.hpp"

namespace voxreg::bench {
namespace {

// Two laps fill the memory pool, and a tenth of a second raises a GPU's clocks. Work so slow that
// neither matters is cut short.
constexpr int kWarmUpLaps = 2;
constexpr double kLeastWarmUpMs = 100.0;
constexpr double kMaxWarmUpMs = 2000.0;

constexpr double kTimedMs = 1500.0;
constexpr double kMinRepetitions = 3.0;
constexpr double kMaxRepetitions = 1000.0;
constexpr int kPacedRepetitions = 200;

/// Returns the milliseconds that a step took in the last lap.
double warm_up(const Job& job) {
  const Stopwatch total;
  for (int laps = 1;; ++laps) {
    job.start_lap();
    const Stopwatch lap;
    std::size_t steps = 0;
    do {
      job.run(steps++);
    } while (steps < job.expected.size() && lap.ms() < kMaxWarmUpMs);
    if (total.ms() >= (laps < kWarmUpLaps ? kMaxWarmUpMs : kLeastWarmUpMs)) {
      return lap.ms() / static_cast<double>(steps);
    }
  }
}

int count_of(Repetitions repetitions, double step_ms, const Job& job) {
  if (repetitions.exactly > 0) return repetitions.exactly;
  if (job.period.count() > 0) return kPacedRepetitions;
  const double wanted = std::max<double>(
      std::clamp(kTimedMs / step_ms, kMinRepetitions, kMaxRepetitions), repetitions.least);
  const auto lap = static_cast<double>(job.expected.size());
  return static_cast<int>(std::ceil(wanted / lap) * lap);
}

void judge(const Result& result, const Job& job, std::size_t step, Measurement& into) {
  Accuracy& accuracy = into.accuracy ? *into.accuracy : into.accuracy.emplace();
  const cli::PoseError error = cli::pose_error(job.expected[step], result.T_target_source);
  accuracy.iterations += static_cast<double>(result.iterations) / into.repetitions;
  if (!(result.converged() && error.metres <= job.bound.metres &&
        error.degrees <= job.bound.degrees)) {
    const bool lie = result.converged() && !(error.metres <= Job::kLieMetres);
    if (++accuracy.misses <= job.allowed_misses * into.repetitions && !lie) return;
    into.valid = false;
  }
  accuracy.worst.metres = std::max(accuracy.worst.metres, error.metres);
  accuracy.worst.degrees = std::max(accuracy.worst.degrees, error.degrees);
  if (accuracy.status == Status::Converged) accuracy.status = result.status;
}

}  // namespace

Measurement measure(const Job& job, const Context* context, Repetitions repetitions) {
  const auto statistics = [&] {
    if (job.own_context) return job.own_context->statistics();
    return context != nullptr ? context->statistics() : Statistics{};
  };
  Measurement measurement;
  measurement.points = job.points;
  measurement.repetitions = count_of(repetitions, warm_up(job), job);

  std::vector<double> times;
  times.reserve(measurement.repetitions);
  const bool paced = job.period.count() > 0;
  std::clock_t cpu_ticks = 0;
  for (int i = 0; i < measurement.repetitions; ++i) {
    const std::size_t step = i % job.expected.size();
    if (step == 0) {
      job.start_lap();
      std::this_thread::sleep_for(job.period);
    }
    const Statistics before = statistics();
    const auto next_start = std::chrono::steady_clock::now() + job.period;
    if (paced) cpu_ticks -= std::clock();
    const Stopwatch stopwatch;
    const std::optional<Result> result = job.run(step);
    times.push_back(stopwatch.ms());
    if (paced) {
      std::this_thread::sleep_until(next_start);
      cpu_ticks += std::clock();
    }
    const Statistics after = statistics();

    measurement.allocations += after.allocations - before.allocations;
    for (const Stage& stage : kStages) {
      measurement.stage_ms.*stage.ms +=
          (after.stage_ms.*stage.ms - before.stage_ms.*stage.ms) / measurement.repetitions;
    }
    if (result) judge(*result, job, step, measurement);
  }
  if (job.answer) measurement.answer = job.answer();
  if (paced) {
    measurement.cpu_ms =
        1e3 * static_cast<double>(cpu_ticks) / CLOCKS_PER_SEC / measurement.repetitions;
  }
  measurement.median_ms = median(times);
  measurement.p99_ms = percentile_99(times);
  return measurement;
}

}  // namespace voxreg::bench
