#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <voxreg/io.hpp>

#include "cli/json.hpp"
#include "inputs.hpp"
#include "io/pose_file.hpp"
#include "sim/simulator.hpp"

namespace voxreg::bench {

/// One object of the program's JSON.
struct JsonRow {
  std::string text;

  /// The value of `key`, which may be a stage, without its quotes; or nothing.
  std::string operator[](const std::string& key) const {
    cli::Json row = cli::Json::parse(text);
    row.update(row.value("stage_ms", cli::Json::object()));
    const cli::Json value = row.value(key, cli::Json(""));
    return value.is_string() ? value.get<std::string>() : value.dump();
  }

  [[nodiscard]] double number(const std::string& key) const { return std::stod((*this)[key]); }
};

struct Outcome {
  int exit_code = -1;
  std::string out;
  std::string err;

  [[nodiscard]] std::vector<JsonRow> rows() const {
    std::vector<JsonRow> found;
    for (const cli::Json& row : cli::Json::parse(out)) found.push_back({row.dump()});
    return found;
  }
};

/// Runs the real program in an empty folder, which a test fills with tiny scans.
class BenchmarkProgram : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "voxreg-benchmark-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    return folder_ / name;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

  [[nodiscard]] Outcome run(const std::string& arguments,
                            const char* name = "voxreg-benchmark") const {
    const char* const bin = std::getenv("VOXREG_BIN_DIR");
    const auto program = std::filesystem::absolute(bin ? bin : VOXREG_BIN_DIR) / name;
    const std::string command = "cd '" + folder_.string() + "' && '" + program.string() + "' " +
                                arguments + " >stdout 2>stderr";
    // NOLINTNEXTLINE(bugprone-command-processor): the shell redirects the output.
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout"), read("stderr")};
  }

  [[nodiscard]] Pose T_world_sensor(int frame) const {
    return Pose(simulator_.T_world_sensor(frame));
  }

  void write_scan(const std::string& name, int frame, const Pose& T = Pose::Identity()) const {
    io::CloudFile cloud;
    for (const Eigen::Vector4f& point : simulator_.scan(frame)) {
      const Eigen::Vector3f moved = (T * point.head<3>().cast<double>()).cast<float>();
      cloud.floats.insert(cloud.floats.end(), {moved.x(), moved.y(), moved.z(), point.w()});
    }
    io::write_cloud(path(name), cloud);
  }

  /// The simulated pair, because the tiny sensor leaves NDT's voxels too empty.
  void write_pair() const {
    const ScanPair pair = simulated_inputs()->small_pair();
    io::write_cloud(path("hdl32_pair/target_10cm.bin"), pair.target);
    io::write_cloud(path("hdl32_pair/source_10cm.bin"), pair.source);
    io::write_poses(path("hdl32_pair/T_target_source.txt"), {pair.T_target_source});
  }

  /// Scans from `first` to `last`, and poses from frame 0.
  void write_drive(int first, int last) const {
    std::vector<Pose> poses;
    for (int frame = 0; frame <= last; ++frame) {
      poses.push_back(T_world_sensor(frame));
      if (frame < first) continue;
      write_scan("kitti_01/velodyne/" + std::to_string(1000000 + frame).substr(1) + ".bin", frame);
    }
    io::write_poses(path("kitti_01/poses_lidar.txt"), poses);
  }

  /// Three scans, the middle one of which is found in a map of the other two.
  void write_survey() const {
    for (const int frame : {0, 1, 2})
      write_scan("nclt/scans/00000" + std::to_string(frame) + ".bin", frame);
    io::write_poses(path("nclt/poses.txt"),
                    {T_world_sensor(0), T_world_sensor(1), T_world_sensor(2)});
  }

  void write_map() const {
    write_scan("kitti_01/map.bin", 0, T_world_sensor(0));
    write_scan("kitti_01/map_scan.bin", 1,
               Pose(Eigen::Translation3d(-0.3, -0.2, 0.0)) * T_world_sensor(1));
  }

  /// One row within the drive, and one whose scans are not there.
  void write_poor_guesses() const {
    const Pose right = T_world_sensor(30).inverse() * T_world_sensor(35);
    std::string poses = io::kitti_row(Pose(Eigen::Translation3d(2.0, -2.0, 0.0)) * right);
    poses.back() = ' ';
    poses += io::kitti_row(right);
    std::ofstream(path("kitti_01/poor_guesses.txt"))
        << "# target, source, guess, reference\n000000.bin 000005.bin " << poses
        << "000030.bin 000035.bin " << poses;
  }

 private:
  static sim::Settings tiny_sensor() {
    sim::Settings settings;
    settings.beams = 24;
    settings.columns = 160;
    settings.max_range = 30.0;
    settings.step = 0.3;
    return settings;
  }

  std::filesystem::path folder_;
  sim::Simulator simulator_{tiny_sensor()};
};

}  // namespace voxreg::bench
