#include "fuzz_target.hpp"
#include "sealed.hpp"
#include "slam/mapping/store_format.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  return fuzz::run<InvalidArgument>(data, size, [](std::string_view input) {
    const std::string again = slam::encode_atlas(slam::decode_atlas(fuzz::sealed(input)));
    fuzz::require(again.size() == input.size());
  });
}
