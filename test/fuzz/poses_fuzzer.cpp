#include <algorithm>

#include "fuzz_target.hpp"
#include "io/motion_file.hpp"
#include "io/pose_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  fuzz::run(data, size, [](std::string_view text) {
    fuzz::require(io::parse_pose(text).matrix().allFinite());
  });
  fuzz::run(data, size, [](std::string_view text) {
    const std::vector<double> times = io::parse_times(text);
    fuzz::require(std::is_sorted(times.begin(), times.end()));
  });
  fuzz::run(data, size, [](std::string_view text) {
    for (const io::TimedPose& row : io::parse_tum(text))
      fuzz::require(row.pose.linear().isUnitary());
  });
  fuzz::run(data, size, [](std::string_view text) {
    for (const io::GyroSample& row : io::parse_gyro(text)) fuzz::require(row.rate.allFinite());
  });
  return fuzz::run(data, size, [](std::string_view text) {
    for (const Pose& pose : io::parse_poses(text).poses) {
      fuzz::require(pose.matrix().allFinite() && pose.linear().isUnitary(0.01));
    }
  });
}
