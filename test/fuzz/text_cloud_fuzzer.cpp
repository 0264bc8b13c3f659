#include "fuzz_target.hpp"
#include "io/text_cloud.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  return fuzz::run(data, size, [](std::string_view text) {
    const io::CloudFile cloud = io::parse_text_cloud(text, text.size() % 2 == 0);
    const std::size_t points = cloud.size() + cloud.missing_returns;
    fuzz::require(cloud.doubles.size() % 4 == 0 && points > 0 && points <= text.size());
    fuzz::require(cloud.stamps.empty() || cloud.stamps.size() == cloud.size());
  });
}
