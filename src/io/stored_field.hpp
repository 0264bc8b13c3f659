#pragma once

// What PCD and PLY share: a header of typed fields, then rows of text or bytes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <voxreg/io.hpp>

#include "io/text.hpp"

namespace voxreg::io {

struct StoredType {
  char kind = 'F';       ///< 'F' is floating-point, 'I' signed, 'U' unsigned and '?' unknown.
  std::size_t size = 4;  ///< Bytes.

  /// Whether a float holds every value of this type.
  [[nodiscard]] bool fits_float() const { return size <= (kind == 'F' ? 4U : 2U); }
};

struct StoredField {
  std::string name;
  StoredType type;
  std::size_t count = 1;  ///< Values per point; 0 for a PLY list.
};

/// Whether a lower-case column name means intensity.
bool names_intensity(std::string_view name);

/// Whether a lower-case column name means the moment at which a point was measured.
bool names_time(std::string_view name);

/// The indices of the fields that are read.
struct WantedFields {
  /// Throws `ParseError` unless x, y and z are there, once each.
  explicit WantedFields(const std::vector<StoredField>& fields);

  std::array<std::size_t, 3> axes{};
  std::optional<std::size_t> intensity;
  std::optional<std::size_t> time;
};

/// Makes a cloud of a header's fields, one row at a time.
class CloudBuilder {
 public:
  /// Check first that the file has room for these `points`. Throws `ParseError`.
  CloudBuilder(const std::vector<StoredField>& fields, std::uint64_t points);

  /// `starts` has the place of each field's first word.
  void add_text(const Lines& lines, const Fields& words, const std::vector<std::size_t>& starts);
  /// `starts` has the address of each field's first byte.
  void add_bytes(const std::vector<const char*>& starts, bool big_endian);
  /// The same for all rows, which are little-endian and `step` bytes apart. With a step of 0, each
  /// field's values are adjacent.
  void add_all(const std::vector<const char*>& starts, std::size_t rows, std::size_t step);

  CloudFile cloud;

 private:
  template <typename Value>
  void add(const Value& value_of);

  const std::vector<StoredField>& fields_;
  WantedFields wanted_;
  bool as_floats_ = true;
};

/// Throws `ParseError` unless `rows` rows of at least `row_bytes` each fit in `available` bytes.
void check_room(std::uint64_t rows, std::size_t row_bytes, std::size_t available,
                const std::string& noun);

/// Throws `ParseError` if there are no points, or more than the library's limit.
void check_point_count(std::uint64_t points);

}  // namespace voxreg::io
