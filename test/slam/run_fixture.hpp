#pragma once

#include <string_view>

#include "library_fixture.hpp"
#include "sim/runs.hpp"

namespace voxreg::test {

inline ContextOptions context_for(const Variant& variant) {
  ContextOptions context;
  context.backend = variant.backend;
  return context;
}

inline OdometryOptions with_auto_sizes() {
  OdometryOptions options;
  options.auto_sizes = true;
  return options;
}

inline sim::Settings run_named(std::string_view name, std::uint64_t seed = 7) {
  for (const sim::Run& run : sim::kRuns) {
    if (name == run.name) return run.with_seed(seed);
  }
  throw std::invalid_argument("no such run");
}

inline sim::Simulator drive(double step, std::uint64_t seed = 1) {
  sim::Settings settings;
  settings.step = step;
  settings.seed = seed;
  return sim::Simulator(settings);
}

inline Pose truth_at(const sim::Simulator& simulator, int frame) {
  return simulator.T_world_sensor(0).inverse() * simulator.T_world_sensor(frame);
}

inline Tracking tracking_of(const Result& result) {
  EXPECT_TRUE(result.tracking.has_value());
  return result.tracking.value_or(Tracking{});
}

/// A sweep whose times, in seconds, count from its middle.
struct TimedScan {
  explicit TimedScan(sim::Sweep sweep) : points(std::move(sweep.points)) {
    for (const double moment : sweep.moments)
      times.push_back(static_cast<float>(moment * sim::kPeriod));
  }

  [[nodiscard]] PointView view() const {
    PointView scan = voxreg::view(points);
    scan.times = times.data();
    return scan;
  }

  std::vector<Eigen::Vector4f> points;
  std::vector<float> times;
};

}  // namespace voxreg::test
