#include "cli/json.hpp"

#include <cmath>

#include "io/text.hpp"

namespace voxreg::cli {

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ": ";
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  literal("\"");
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t length = io::utf8_length(text);
    if (length == 0) {
      text_ += "\\ufffd";
    } else if (byte < 0x20) {
      text_ += {'\\', 'u', '0', '0', kHex[byte / 16], kHex[byte % 16]};
    } else {
      if (byte == '"' || byte == '\\') text_ += '\\';
      text_ += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  std::string digits;
  io::append_number(digits, number);
  return literal(digits);
}

JsonWriter& JsonWriter::literal(std::string_view token) {
  if (needs_comma_) text_ += ", ";
  text_ += token;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::open(std::string_view bracket) {
  literal(bracket);
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

}  // namespace voxreg::cli
