#include <cstring>
#include <string>

#include "fuzz_target.hpp"
#include "pipeline/map/map_format.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace voxreg;
  fuzz::run<InvalidArgument>(data, size, detail::decode_map);
  return fuzz::run<InvalidArgument>(data, size, [](std::string_view input) {
    // A mutation almost never keeps the checksum right, and would get no further.
    std::string bytes(input);
    if (bytes.size() < sizeof(std::uint32_t)) return;
    const std::size_t checked = bytes.size() - sizeof(std::uint32_t);
    const std::uint32_t checksum = detail::crc32(input.substr(0, checked));
    std::memcpy(&bytes[checked], &checksum, sizeof(checksum));
    fuzz::require(detail::encode_map(detail::decode_map(bytes)) == bytes);
  });
}
