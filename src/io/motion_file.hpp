#pragma once

// Streams of motion from other sensors. Their times are in seconds, and increase.

#include <filesystem>
#include <string_view>
#include <vector>

#include <voxreg/geometry.hpp>

namespace voxreg::io {

struct TimedPose {
  double time = 0;
  Pose pose = Pose::Identity();
};

struct GyroSample {
  double time = 0;
  Eigen::Vector3d rate = Eigen::Vector3d::Zero();  ///< Radians per second.
};

/// Reads TUM rows: "time x y z qx qy qz qw". Throws `FileError`, as does the next.
std::vector<TimedPose> read_tum(const std::filesystem::path& path);

/// Reads a table with a time and three rates in each row. docs/tracking.md gives the rules.
std::vector<GyroSample> read_gyro(const std::filesystem::path& path);

/// The readers' parsers. They throw `ParseError`.
std::vector<TimedPose> parse_tum(std::string_view text);
std::vector<GyroSample> parse_gyro(std::string_view text);

}  // namespace voxreg::io
