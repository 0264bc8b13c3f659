#include <string>
#include <utility>

#include "inputs.hpp"
#include "io/file_error.hpp"
#include "io/pose_file.hpp"

namespace voxreg::bench {
namespace {

namespace fs = std::filesystem;

class FolderInputs : public Inputs {
 public:
  explicit FolderInputs(fs::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] bool simulated() const override { return false; }

  ScanPair small_pair() override {
    return {scan("hdl32_pair/target_10cm.bin"), scan("hdl32_pair/source_10cm.bin"),
            io::read_pose(file("hdl32_pair/T_target_source.txt")), kPairBound};
  }

  Drive drive(int last_frame) override {
    const fs::path poses_file = file("kitti_01/poses_lidar.txt");
    const std::vector<Pose> poses = io::read_poses(poses_file);
    if (poses.size() <= static_cast<std::size_t>(last_frame)) {
      throw io::FileError(poses_file, "has no row for frame " + std::to_string(last_frame));
    }
    Drive drive;
    for (int frame = kFirstFrame; frame <= last_frame; ++frame) {
      std::string name = std::to_string(frame);
      name.insert(0, 6 - name.size(), '0');
      drive.scans.push_back(scan("kitti_01/velodyne/" + name + ".bin"));
      if (frame == kFirstFrame) continue;
      drive.T_previous_current.push_back(poses[frame - 1].inverse() * poses[frame]);
    }
    return drive;
  }

  ScanPair map_pair() override {
    return {scan("kitti_01/map.bin"), scan("kitti_01/map_scan.bin"), map_displacement(),
            kDriveBound};
  }

 private:
  [[nodiscard]] fs::path file(const std::string& name) const {
    fs::path path = folder_ / name;
    if (!fs::exists(path)) throw MissingInput(path.string() + " is missing");
    return path;
  }

  [[nodiscard]] Scan scan(const std::string& name) const { return io::read_cloud(file(name)); }

  fs::path folder_;
};

}  // namespace

std::unique_ptr<Inputs> folder_inputs(const fs::path& folder) {
  return std::make_unique<FolderInputs>(folder);
}

}  // namespace voxreg::bench
