#include "io/pcd_check.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include "io/file_error.hpp"

namespace voxreg::io {
namespace {

/// The header's lines by lower-case keyword.
using Header = std::map<std::string, Fields>;

Header read_header(Lines& lines) {
  Header header;
  Fields words;
  while (lines.next()) {
    if (is_comment(lines.line())) continue;
    split_words(lines.line(), words);
    const std::string keyword = lower_case(words.front());
    header[keyword == "columns" ? "fields" : keyword].assign(words.begin() + 1, words.end());
    if (keyword == "data") return header;
    if (header.size() > 64) break;
  }
  throw ParseError("it is truncated or not a PCD file: the header has no DATA line");
}

std::uint64_t to_count(std::string_view word, const std::string& keyword) {
  const std::optional<std::uint64_t> count = parse_count(word);
  if (!count) throw ParseError("the header's " + keyword + " is " + excerpt(word) + ", no count");
  return *count;
}

/// Old headers omit SIZE, TYPE and COUNT, in which case each field is one float.
std::vector<StoredField> read_fields(Header& header) {
  const Fields& names = header["fields"];
  const Fields& sizes = header["size"];
  const Fields& kinds = header["type"];
  const Fields& counts = header["count"];
  for (const Fields* list : {&sizes, &kinds, &counts}) {
    if (!list->empty() && list->size() != names.size()) {
      throw ParseError("the header's FIELDS, SIZE, TYPE and COUNT differ in length");
    }
  }
  std::vector<StoredField> fields(names.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    StoredField& field = fields[i];
    field.name = names[i];
    if (!sizes.empty()) field.type.size = to_count(sizes[i], "SIZE");
    if (!counts.empty()) field.count = to_count(counts[i], "COUNT");
    const std::string kind = kinds.empty() ? "f" : lower_case(kinds[i]);
    field.type.kind = kind == "i" ? 'I' : kind == "u" ? 'U' : 'F';
    const std::size_t size = field.type.size;
    const bool valid = field.type.kind == 'F' ? kind == "f" && (size == 4 || size == 8)
                                              : size == 1 || size == 2 || size == 4 || size == 8;
    if (!valid || field.count > std::numeric_limits<std::int32_t>::max()) {
      throw ParseError("the field " + excerpt(field.name) + " has a bad TYPE, SIZE or COUNT");
    }
  }
  return fields;
}

std::uint64_t read_point_count(Header& header) {
  const Fields& points = header["points"];
  if (header["width"].empty()) {
    if (points.empty()) throw ParseError("the header has neither POINTS nor WIDTH");
    return to_count(points.front(), "POINTS");
  }
  const std::uint64_t width = to_count(header["width"].front(), "WIDTH");
  const std::uint64_t height =
      header["height"].empty() ? 1 : to_count(header["height"].front(), "HEIGHT");
  std::uint64_t product = 0;
  if (__builtin_mul_overflow(width, height, &product) ||
      (!points.empty() && to_count(points.front(), "POINTS") != product)) {
    throw ParseError("the header's WIDTH times HEIGHT is not its number of POINTS");
  }
  return product;
}

std::size_t bytes_per_point(const std::vector<StoredField>& fields) {
  std::size_t bytes = 0;
  for (const StoredField& field : fields) bytes += field.type.size * field.count;
  return bytes;
}

std::string write_header(const std::vector<StoredField>& fields, std::uint64_t points,
                         const std::string& data) {
  std::string names, sizes, kinds, counts;
  for (const StoredField& field : fields) {
    if (field.count == 0) continue;
    names += " " + field.name;
    sizes += " " + std::to_string(field.type.size);
    kinds += {' ', field.type.kind};
    counts += " " + std::to_string(field.count);
  }
  const std::string count = std::to_string(points);
  return "VERSION 0.7\nFIELDS" + names + "\nSIZE" + sizes + "\nTYPE" + kinds + "\nCOUNT" + counts +
         "\nWIDTH " + count + "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS " + count + "\nDATA " +
         data + "\n";
}

CheckedCloud check_ascii(Lines& lines, const std::vector<StoredField>& fields,
                         std::uint64_t points) {
  std::vector<std::size_t> starts = {0};
  for (const StoredField& field : fields) starts.push_back(starts.back() + field.count);
  std::vector<std::size_t> positions;
  std::vector<StoredField> kept;
  for (const std::size_t index : find_wanted(fields)) {
    positions.push_back(starts[index]);
    kept.push_back({checked_name(fields[index], kept.size()),
                    {'F', fields[index].type.fits_float() ? 4U : 8U}});
  }
  // Each value needs at least a digit and a separator, though the last may lack its separator.
  check_room(points, 2 * starts.back(), lines.rest().size() + 1, "points");
  check_point_count(points, bytes_per_point(kept));

  CheckedCloud cloud{0, Encoding::Ascii, write_header(kept, points, "ascii"), {}};
  for (Fields words; lines.next();) {
    if (is_comment(lines.line())) continue;
    split_words(lines.line(), words);
    if (words.size() != starts.back()) {
      lines.fail(std::to_string(words.size()) + " values where the header has " +
                 std::to_string(starts.back()));
    }
    append_text_row(lines, words, positions, cloud.body);
    ++cloud.points;
  }
  if (cloud.points != points) {
    throw ParseError(std::string(cloud.points < points ? "it is truncated: " : "") +
                     "the header claims " + std::to_string(points) + " points, but there are " +
                     std::to_string(cloud.points));
  }
  return cloud;
}

/// Renames the wanted fields, and declares the others as raw bytes, which every PCL version reads.
std::vector<StoredField> simplify(const std::vector<StoredField>& fields) {
  std::vector<StoredField> plain;
  plain.reserve(fields.size());
  for (const StoredField& field : fields) {
    const std::size_t bytes = field.type.size * field.count;
    plain.push_back({"unused" + std::to_string(plain.size()), {'U', 1}, bytes});
  }
  const std::vector<std::size_t> wanted = find_wanted(fields);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    plain[wanted[i]] = checked_binary_field(fields[wanted[i]], i);
  }
  return plain;
}

CheckedCloud check_binary(std::string_view body, const std::vector<StoredField>& fields,
                          std::uint64_t points) {
  const std::string header = write_header(simplify(fields), points, "binary");
  const std::size_t step = bytes_per_point(fields);
  check_room(points, step, body.size(), "points");
  check_point_count(points, step);
  return {points, Encoding::Binary, header, std::string(body.substr(0, points * step))};
}

CheckedCloud check_compressed(std::string_view body, std::vector<StoredField> fields,
                              std::uint64_t points) {
  // Padding is not stored in a compressed body.
  fields.erase(std::remove_if(fields.begin(), fields.end(),
                              [](const StoredField& field) { return field.name == "_"; }),
               fields.end());
  const std::string header = write_header(simplify(fields), points, "binary_compressed");
  std::uint32_t sizes[2] = {};
  if (body.size() >= sizeof(sizes)) std::memcpy(sizes, body.data(), sizeof(sizes));
  const std::size_t packed = sizes[0];
  const std::size_t unpacked = sizes[1];
  if (body.size() < sizeof(sizes) + packed) {
    throw ParseError("it is truncated: the compressed points end early");
  }
  // LZF's longest copy turns 3 bytes into 264.
  constexpr std::size_t kMaxExpansion = 88;
  const std::size_t step = bytes_per_point(fields);
  check_room(points, step, packed * kMaxExpansion, "points");
  check_point_count(points, step);
  if (unpacked != points * step) {
    throw ParseError("the header claims " + std::to_string(points) +
                     " points, but the compressed data hold " + std::to_string(unpacked / step));
  }
  return {points, Encoding::Compressed, header,
          std::string(body.substr(0, sizeof(sizes) + packed))};
}

}  // namespace

CheckedCloud check_pcd(std::string_view file) {
  Lines lines(file);
  Header header = read_header(lines);
  const std::vector<StoredField> fields = read_fields(header);
  const std::uint64_t points = read_point_count(header);
  const std::string data = header["data"].empty() ? "" : lower_case(header["data"].front());
  if (data == "ascii") return check_ascii(lines, fields, points);
  if (data == "binary") return check_binary(lines.rest(), fields, points);
  if (data == "binary_compressed") return check_compressed(lines.rest(), fields, points);
  lines.fail("DATA is " + excerpt(data) + ", not ascii, binary or binary_compressed");
}

}  // namespace voxreg::io
