#include "fuzz_target.hpp"
#include "io/pose_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  return fuzz::run(data, size, [](std::string_view text) {
    const Pose pose = io::parse_calibration(text);
    fuzz::require(pose.matrix().allFinite() && pose.linear().isUnitary(0.01));
  });
}
