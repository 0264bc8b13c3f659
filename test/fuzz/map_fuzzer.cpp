#include "fuzz_target.hpp"
#include "sealed.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  fuzz::run<InvalidArgument>(data, size, detail::decode_map);
  return fuzz::run<InvalidArgument>(data, size, [](std::string_view input) {
    const std::string bytes = fuzz::sealed(input);
    fuzz::require(detail::encode_map(detail::decode_map(bytes)) == bytes);
  });
}
