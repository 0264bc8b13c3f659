// Writes simulated scans and their exact poses.

#include <cstdio>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include <voxreg/io.hpp>

#include "io/atomic_file.hpp"
#include "io/pose_file.hpp"
#include "io/text.hpp"
#include "sim/runs.hpp"
#include "sim/simulator.hpp"
#include "sim/solid.hpp"

namespace voxreg::sim {
namespace {

namespace fs = std::filesystem;

void write_scan(const fs::path& path, const std::vector<Eigen::Vector4f>& points) {
  io::CloudFile cloud;
  for (const Eigen::Vector4f& point : points) {
    cloud.floats.insert(cloud.floats.end(), point.data(), point.data() + 4);
  }
  fs::create_directories(path.parent_path());
  io::write_cloud(path, cloud);
}

void write_pair(const fs::path& folder) {
  const Simulator simulator;
  const Eigen::Isometry3d T_target_source =
      Eigen::Translation3d(0.6, 0.08, 0.01) *
      Eigen::AngleAxisd(2.5 * kPi / 180.0, Eigen::Vector3d(0.1, -0.15, 1.0).normalized());
  write_scan(folder / "target.bin", simulator.scan(0));
  write_scan(folder / "source.bin",
             simulator.scan_from(simulator.T_world_sensor(0) * T_target_source, 1));
  io::write_poses(folder / "T_target_source.txt", {Pose(T_target_source)});
}

void write_drive(const fs::path& folder, int frames, const Settings& settings) {
  const Simulator simulator(settings);
  std::vector<Pose> poses;
  for (int frame = 0; frame < frames; ++frame) {
    const std::string name = std::to_string(1000000 + frame).substr(1) + ".bin";
    write_scan(folder / "velodyne" / name, simulator.scan(frame));
    poses.emplace_back(simulator.T_world_sensor(0).inverse() * simulator.T_world_sensor(frame));
  }
  io::write_poses(folder / "poses_lidar.txt", poses);
}

/// A binary PLY file with each point's time in seconds from the sweep's middle.
void write_sweep(const fs::path& path, const Sweep& sweep) {
  std::string bytes = "ply\nformat binary_little_endian 1.0\nelement vertex " +
                      std::to_string(sweep.points.size()) +
                      "\nproperty float x\nproperty float y\nproperty float z\nproperty float t\n"
                      "end_header\n";
  for (std::size_t i = 0; i < sweep.points.size(); ++i) {
    Eigen::Vector4f row = sweep.points[i];
    row.w() = static_cast<float>(sweep.moments[i] * kPeriod);
    bytes.append(reinterpret_cast<const char*>(row.data()), sizeof row);
  }
  io::write_atomically(path, bytes);
}

/// The gyro has 200 samples a second and the wheels 50. Both are silent for one second in ten.
void write_outside_motion(const fs::path& folder, int frames, const Simulator& simulator) {
  std::string gyro = "time,wx,wy,wz\n";
  std::string wheels;
  for (int sample = -20; sample <= 20 * frames; ++sample) {
    if (sample % 2000 >= 1800) continue;
    const double frame = sample / 20.0;
    io::append_number(gyro, frame * kPeriod);
    const Eigen::Vector3d rate = simulator.gyro(frame);
    for (int axis = 0; axis < 3; ++axis) io::append_number(gyro += ',', rate[axis]);
    gyro += '\n';
    if (sample % 4 == 0) wheels += io::tum_row(frame * kPeriod, Pose(simulator.wheel_pose(frame)));
  }
  io::write_atomically(folder / "imu.csv", gyro);
  io::write_atomically(folder / "wheels.txt", wheels);
}

void write_run(const fs::path& folder, int frames, const Settings& settings) {
  const Simulator simulator(settings);
  fs::create_directories(folder / "scans");
  for (int frame = 0; frame < frames; ++frame) {
    const std::string name = std::to_string(1000000 + frame).substr(1);
    if (settings.sensor == Sensor::DepthCamera) {
      write_scan(folder / "scans" / (name + ".bin"), simulator.scan(frame));
    } else {
      write_sweep(folder / "scans" / (name + ".ply"), simulator.sweep(frame));
    }
  }
  for (const auto& [name, moment] : {std::pair("poses.txt", 0.0), {"poses_sweep_end.txt", 0.5}}) {
    std::vector<Pose> poses(frames);
    for (int frame = 0; frame < frames; ++frame) {
      poses[frame] =
          simulator.T_world_sensor(moment).inverse() * simulator.T_world_sensor(frame + moment);
    }
    io::write_poses(folder / name, poses);
  }
  write_outside_motion(folder, frames, simulator);
}

int whole_number(const std::string& text) {
  const std::optional<std::uint64_t> number = io::parse_count(text);
  if (!number || *number > 999999) {
    throw std::invalid_argument(io::excerpt(text) + " is not a whole number below a million");
  }
  return static_cast<int>(*number);
}

Settings parse_settings(const std::vector<std::string>& words) {
  Settings settings;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& flag = words[i];
    const auto value = [&] {
      if (++i == words.size()) throw std::invalid_argument(flag + " needs a value");
      return words[i];
    };
    if (flag == "--seed") {
      settings.seed = whole_number(value());
    } else if (flag == "--beams") {
      settings.beams = whole_number(value());
    } else if (flag == "--columns") {
      settings.columns = whole_number(value());
    } else if (flag == "--ring") {
      settings.ring_lots = whole_number(value());
    } else if (flag == "--repeat") {
      settings.repeat_lots = whole_number(value());
    } else if (flag == "--noise") {
      settings.range_noise = io::parse_number(value()).value_or(-1.0);
    } else if (flag == "--moving-cars") {
      settings.moving_cars = true;
    } else {
      throw std::invalid_argument("unknown option " + io::excerpt(flag));
    }
  }
  return settings;
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "pair") {
    write_pair(words[1]);
    return 0;
  }
  if (words.size() >= 3 && words[0] == "drive" && whole_number(words[2]) > 0) {
    write_drive(words[1], whole_number(words[2]), parse_settings({words.begin() + 3, words.end()}));
    return 0;
  }
  for (const Run& run : kRuns) {
    if (words.size() != 4 || words[0] != run.name) continue;
    write_run(words[1], whole_number(words[2]), run.with_seed(whole_number(words[3])));
    return 0;
  }
  std::fputs(
      "usage: voxreg-simulate pair FOLDER\n"
      "       voxreg-simulate drive FOLDER FRAMES [--seed N] [--beams N] [--columns N]\n"
      "                       [--noise M] [--moving-cars] [--ring LOTS] [--repeat LOTS]\n"
      "       voxreg-simulate RUN FOLDER FRAMES SEED, where RUN is one of:\n",
      stderr);
  for (const Run& run : kRuns) std::fprintf(stderr, "  %-12s %s\n", run.name, run.summary);
  return 2;
}

}  // namespace
}  // namespace voxreg::sim

int main(int argc, char** argv) {
  try {
    return voxreg::sim::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "voxreg-simulate: %s\n", error.what());
    return 2;
  }
}
