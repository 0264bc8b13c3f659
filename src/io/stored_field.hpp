#pragma once

// What PCD and PLY share: a header of typed fields, then rows of text or bytes.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/text.hpp"

namespace voxreg::io {

struct StoredType {
  char kind = 'F';       ///< 'F' is floating-point, 'I' signed and 'U' unsigned.
  std::size_t size = 4;  ///< Bytes.

  /// Whether a float holds every value of this type.
  [[nodiscard]] bool fits_float() const { return size <= (kind == 'F' ? 4U : 2U); }
};

struct StoredField {
  std::string name;
  StoredType type;
  std::size_t count = 1;  ///< Values per point; 0 for a PLY list.
};

enum class Encoding { Ascii, Binary, Compressed };

/// A PCD or PLY file whose header has been checked against its size, rewritten in the format's
/// simplest form. PCL's readers trust the header, so they are only ever given one of these.
struct CheckedCloud {
  std::size_t points = 0;
  Encoding encoding = Encoding::Ascii;
  std::string header;
  std::string body;
};

/// The field names in a `CheckedCloud`. Intensity is "value", since PCL narrows a PLY "intensity".
inline constexpr const char* kCheckedNames[] = {"x", "y", "z", "value"};
inline constexpr const char* kCheckedTime = "time";
/// 64-bit integers are declared as doubles, because not every version of PCL has those types. Their
/// names then end in one of these.
inline constexpr const char* kCheckedSigned = "_int64";
inline constexpr const char* kCheckedUnsigned = "_uint64";

/// Whether a lower-case column name means intensity.
bool names_intensity(std::string_view name);

/// Whether a lower-case column name means the moment at which a point was measured.
bool names_time(std::string_view name);

/// The indices of x, y, z, and of intensity and time where there are such. Throws `ParseError`.
std::vector<std::size_t> find_wanted(const std::vector<StoredField>& fields);

/// The name in a `CheckedCloud` of `field`, which `find_wanted` gave at `position`.
const char* checked_name(const StoredField& field, std::size_t position);
/// Returns that name and the type to declare, for a binary body that is passed on unchanged.
StoredField checked_binary_field(const StoredField& field, std::size_t position);

/// Throws `ParseError` unless `rows` rows of at least `row_bytes` each fit in `available` bytes.
void check_room(std::uint64_t rows, std::size_t row_bytes, std::size_t available,
                const std::string& noun);

/// Throws `ParseError` if there are no points, or more than PCL's 32-bit offsets can address.
void check_point_count(std::uint64_t points, std::size_t point_bytes);

/// Appends the words at `positions` as a row, checking them: PCL would read a non-number as 0.
void append_text_row(const Lines& lines, const Fields& words,
                     const std::vector<std::size_t>& positions, std::string& body);

}  // namespace voxreg::io
