// Frame-to-frame odometry over KITTI scans: native SCAN.bin SCAN.bin...

#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <voxreg/voxreg.hpp>

namespace {

std::vector<Eigen::Vector3f> read_scan(const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(std::string("cannot read ") + path);
  std::vector<Eigen::Vector3f> points;
  for (float xyzi[4]; file.read(reinterpret_cast<char*>(xyzi), sizeof xyzi);) {
    points.emplace_back(xyzi[0], xyzi[1], xyzi[2]);
  }
  return points;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: native SCAN.bin SCAN.bin...");
  voxreg::Context context;  // The GPU if there is one. Keep it: it holds the memory pool.
  voxreg::Options options;
  options.cloud.downsample = 0.25;

  voxreg::PreparedCloud target;
  voxreg::Pose motion = voxreg::Pose::Identity();
  for (int i = 1; i < argc; ++i) {
    const auto source = context.prepare(voxreg::view(read_scan(argv[i])), options.cloud);
    if (i > 1) {
      const voxreg::Result result = context.align(target, source, motion, options);
      if (!result.converged()) {
        std::cerr << argv[i] << ": " << voxreg::describe(result.status) << '\n';
        return 1;
      }
      motion = result.T_target_source;
      std::cout << "T_target_source:\n" << motion.matrix() << '\n';
    }
    target = source;  // With its covariances: nothing is computed twice.
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
