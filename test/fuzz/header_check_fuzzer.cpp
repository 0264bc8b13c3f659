#include "fuzz_target.hpp"
#include "io/pcd_check.hpp"
#include "io/ply_check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  for (const auto check : {io::check_pcd, io::check_ply}) {
    fuzz::run(data, size, [check](std::string_view file) {
      const io::CheckedCloud cloud = check(file);
      // PCL allocates for this count, so the bytes that are there must bound it.
      const std::size_t expansion = cloud.encoding == io::Encoding::Compressed ? 88 : 1;
      fuzz::require(cloud.points > 0 && 3 * cloud.points <= expansion * cloud.body.size());
    });
  }
  return 0;
}
