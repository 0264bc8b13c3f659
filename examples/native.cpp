// Frame-to-frame odometry over KITTI scans: native SCAN.bin SCAN.bin...

#include <iostream>
#include <stdexcept>

#include <voxreg/voxreg.hpp>

#include "read_scan.hpp"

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
