#pragma once

#include <algorithm>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include <voxreg/io.hpp>

#include "cli/program.hpp"
#include "io/pose_file.hpp"
#include "io/scratch.hpp"
#include "sim/simulator.hpp"

namespace voxreg::test {

inline Pose pose_in(const Outcome& outcome) {
  const std::vector<double> numbers = outcome.numbers("T_target_source");
  Pose pose = Pose::Identity();
  for (int i = 0; i < 16; ++i) pose(i / 4, i % 4) = numbers.at(i);
  return pose;
}

/// Runs the program in a folder whose subfolder "scans" holds a simulated drive.
class Drive : public testing::Test {
 protected:
  Drive() {
    settings_.step = 0.5;
    fs::create_directory(path("scans"));
  }

  [[nodiscard]] fs::path path(const std::string& name) const { return scratch_.path(name); }

  [[nodiscard]] Pose truth(int frame) const {
    const sim::Simulator simulator(settings_);
    return Pose(simulator.T_world_sensor(0).inverse() * simulator.T_world_sensor(frame));
  }

  [[nodiscard]] io::CloudFile scan(int frame) const {
    io::CloudFile cloud;
    for (const Eigen::Vector4f& point : sim::Simulator(settings_).scan(frame)) {
      cloud.floats.insert(cloud.floats.end(), point.data(), point.data() + 4);
    }
    return cloud;
  }

  void write_scans(int count) const {
    for (int frame = 0; frame < count; ++frame) {
      io::write_cloud(path("scans/" + std::to_string(frame) + ".bin"), scan(frame));
    }
  }

  /// "truth.txt" and "calib.txt", as KITTI gives them.
  void write_camera_poses(int count) {
    const Pose T_camera_lidar =
        io::read_calibration(scratch_.write("calib.txt", "Tr: 0 -1 0 0.1 0 0 -1 0.2 1 0 0 0.3\n"));
    std::vector<Pose> poses(count, Pose::Identity());
    for (int i = 0; i < count; ++i) poses[i] = T_camera_lidar * truth(i) * T_camera_lidar.inverse();
    io::write_poses(path("truth.txt"), poses);
  }

  [[nodiscard]] Outcome run(const Words& words, const std::string& shell_setup = ":") const {
    return run_voxreg(words, "cd '" + scratch_.folder().string() + "' || exit; " + shell_setup);
  }

  [[nodiscard]] Outcome odometry(Words flags) const {
    flags.insert(flags.begin(), {"odometry", "scans", "--output", "out.txt"});
    return run(flags);
  }

  void expect_refusal(const Words& words, const std::string& cause) const {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.code, 2) << cause;
    EXPECT_EQ(outcome.out, "") << cause;
    EXPECT_TRUE(contains(outcome.err, cause));
  }

  Scratch scratch_;
  sim::Settings settings_;
};

}  // namespace voxreg::test
