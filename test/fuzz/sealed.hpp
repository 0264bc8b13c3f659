#pragma once

#include <cstring>
#include <string>

#include "pipeline/map/map_format.hpp"

namespace voxreg::fuzz {

/// Ends the input with its checksum. A mutation almost never keeps that right, and would get no
/// further.
inline std::string sealed(std::string_view input) {
  std::string bytes(input);
  if (bytes.size() < sizeof(std::uint32_t)) return bytes;
  const std::size_t checked = bytes.size() - sizeof(std::uint32_t);
  const std::uint32_t checksum = detail::crc32(input.substr(0, checked));
  std::memcpy(&bytes[checked], &checksum, sizeof(checksum));
  return bytes;
}

}  // namespace voxreg::fuzz
