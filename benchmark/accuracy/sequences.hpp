#pragma once

// Scans in the order in which they were taken, with known poses.

#include <functional>
#include <optional>

#include <voxreg/io.hpp>

#include "sim/simulator.hpp"
#include "study.hpp"

namespace voxreg::accuracy {

struct Sequence {
  std::string name;
  Split split = Split::Report;
  std::vector<Pose> poses;
  std::vector<double> times;
  std::function<io::CloudFile(std::size_t)> read;
  std::optional<sim::Simulator> simulator;  ///< It also has a gyro and wheels.
};

/// The folder's scans and poses, if it has both.
std::optional<Sequence> read_sequence(const std::filesystem::path& folder);

/// With `skewed`, the sensor moves during each sweep, and the points have times.
Sequence simulate_sequence(const std::string& name, sim::Settings settings, Split split, int frames,
                           bool skewed);

}  // namespace voxreg::accuracy
