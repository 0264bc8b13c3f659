#pragma once

#include <string>
#include <string_view>

namespace voxreg::cli {

/// Valid UTF-8 with each control character escaped, so that a name cannot steer a terminal or pass
/// for a line of its own.
std::string printable(std::string_view text);

/// Prints "voxreg: " and the printable `message` as a line on stderr, after what stdout has so far.
void warn(std::string_view message);

}  // namespace voxreg::cli
