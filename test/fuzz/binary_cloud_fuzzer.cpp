#include <algorithm>

#include "fuzz_target.hpp"
#include "io/bin_reader.hpp"
#include "io/pcd_reader.hpp"
#include "io/ply_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  const auto parse_bin = [](std::string_view file) { return io::parse_bin(file, {4}, true); };
  for (const auto parse : {io::parse_pcd, io::parse_ply, +parse_bin}) {
    fuzz::run(data, size, [parse](std::string_view file) {
      const io::CloudFile cloud = parse(file);
      fuzz::require(3 * cloud.size() <= 88 * file.size());
      fuzz::require(cloud.stamps.empty() || cloud.stamps.size() == cloud.size());
      for (const auto& face : cloud.faces)
        fuzz::require(std::max({face[0], face[1], face[2]}) < cloud.size());
    });
  }
  return 0;
}
