#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace voxreg::cli {

/// Builds one line of JSON and places the commas. The caller balances the brackets.
///
///     JsonWriter json;
///     json.begin_object().field("name", "a").key("list").begin_array().value(1).end_array();
///     std::puts(json.end_object().str().c_str());
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open("{"); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open("["); }
  JsonWriter& end_array() { return close(']'); }

  JsonWriter& key(std::string_view name);
  /// Bytes that are not UTF-8 become U+FFFD, so any file name gives valid JSON.
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  /// Writes enough digits to round-trip. A NaN or an infinity becomes null.
  JsonWriter& value(double number);
  JsonWriter& value(bool flag) { return literal(flag ? "true" : "false"); }
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  JsonWriter& value(T number) {
    return literal(std::to_string(number));
  }
  JsonWriter& null() { return literal("null"); }

  template <typename T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  JsonWriter& literal(std::string_view token);
  JsonWriter& open(std::string_view bracket);
  JsonWriter& close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace voxreg::cli
