#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "io/file_error.hpp"

namespace voxreg::fuzz {

inline void require(bool condition) {
  if (!condition) std::abort();
}

/// Runs `check` on the input. A `Refusal` is a right answer; any other exception is a finding.
template <typename Refusal = io::ParseError, typename Check>
int run(const std::uint8_t* data, std::size_t size, const Check& check) {
  try {
    check(std::string_view(reinterpret_cast<const char*>(data), size));
  } catch (const Refusal& error) {
    require(*error.what() != '\0');
  }
  return 0;
}

}  // namespace voxreg::fuzz
