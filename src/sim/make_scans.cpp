// Writes simulated street scans and their exact poses in KITTI's formats.

#include <cstdio>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "io/cloud_file.hpp"
#include "io/pose_file.hpp"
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

void write_drive(const fs::path& folder, int frames) {
  const Simulator simulator;
  std::vector<Pose> poses;
  for (int frame = 0; frame < frames; ++frame) {
    const std::string name = std::to_string(1000000 + frame).substr(1) + ".bin";
    write_scan(folder / "velodyne" / name, simulator.scan(frame));
    poses.emplace_back(simulator.T_world_sensor(0).inverse() * simulator.T_world_sensor(frame));
  }
  io::write_poses(folder / "poses_lidar.txt", poses);
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "pair") {
    write_pair(words[1]);
    return 0;
  }
  if (words.size() == 3 && words[0] == "drive" && words[2].size() <= 6 &&
      words[2].find_first_not_of("0123456789") == std::string::npos &&
      words[2].find_first_not_of('0') != std::string::npos) {
    write_drive(words[1], std::stoi(words[2]));
    return 0;
  }
  std::fputs("usage: voxreg-simulate pair FOLDER\n       voxreg-simulate drive FOLDER FRAMES\n",
             stderr);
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
