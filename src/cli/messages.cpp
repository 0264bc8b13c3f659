#include "cli/messages.hpp"

#include <cstdio>

#include "cli/json.hpp"

namespace voxreg::cli {

std::string printable(std::string_view text) {
  const auto quoted = [](std::string_view part, bool ascii) {
    return Json(part).dump(-1, ' ', ascii, Json::error_handler_t::replace);
  };
  const std::string valid = Json::parse(quoted(text, false));
  std::string shown;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(valid[at]); };
    const bool is_c1 = byte(i) == 0xC2 && byte(i + 1) < 0xA0;
    if (byte(i) >= ' ' && byte(i) != 0x7F && !is_c1) {
      shown += valid[i];
      continue;
    }
    const std::string escape = quoted(valid.substr(i, is_c1 ? 2 : 1), true);
    shown.append(escape, 1, escape.size() - 2);
    if (is_c1) ++i;
  }
  return shown;
}

void warn(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "voxreg: %s\n", printable(message).c_str());
}

}  // namespace voxreg::cli
