#include "io/stored_field.hpp"

#include <algorithm>
#include <cstring>

#include "io/add_point.hpp"
#include "io/file_error.hpp"

namespace voxreg::io {
namespace {

template <typename T>
double load(const char* bytes) {
  T value = 0;
  std::memcpy(&value, bytes, sizeof(T));
  return static_cast<double>(value);
}

double load(const char* bytes, StoredType type, bool big_endian) {
  std::array<char, 8> swapped{};
  if (big_endian) {
    std::reverse_copy(bytes, bytes + type.size, swapped.begin());
    bytes = swapped.data();
  }
  if (type.kind == 'F') return type.size == 4 ? load<float>(bytes) : load<double>(bytes);
  const bool has_sign = type.kind == 'I';
  if (type.size == 1) return has_sign ? load<std::int8_t>(bytes) : load<std::uint8_t>(bytes);
  if (type.size == 2) return has_sign ? load<std::int16_t>(bytes) : load<std::uint16_t>(bytes);
  if (type.size == 4) return has_sign ? load<std::int32_t>(bytes) : load<std::uint32_t>(bytes);
  return has_sign ? load<std::int64_t>(bytes) : load<std::uint64_t>(bytes);
}

}  // namespace

bool names_intensity(std::string_view name) {
  return name == "intensity" || name == "i" || name == "scalar_intensity" ||
         name == "reflectance" || name == "remission";
}

bool names_time(std::string_view name) {
  for (const std::string_view known :
       {"t", "time", "times", "timestamp", "timestamps", "time_stamp", "stamp", "offset_time",
        "time_offset", "point_time_offset", "gps_time", "scalar_time"}) {
    if (name == known) return true;
  }
  return false;
}

WantedFields::WantedFields(const std::vector<StoredField>& fields) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::string axis(1, "xyz"[i]);
    const auto is_axis = [&](const StoredField& field) { return lower_case(field.name) == axis; };
    const auto found = std::find_if(fields.begin(), fields.end(), is_axis);
    if (found == fields.end()) throw ParseError("its points have no field '" + axis + "'");
    if (found->count != 1 || std::any_of(found + 1, fields.end(), is_axis)) {
      throw ParseError("its points have more than one '" + axis + "'");
    }
    if (found->type.kind == '?')
      throw ParseError("the field " + excerpt(found->name) + " has a bad TYPE, SIZE or COUNT");
    axes[i] = found - fields.begin();
  }
  for (std::size_t i = fields.size(); i-- > 0;) {
    if (fields[i].count != 1 || fields[i].type.kind == '?') continue;
    if (names_intensity(lower_case(fields[i].name))) intensity = i;
    if (names_time(lower_case(fields[i].name))) time = i;
  }
}

CloudBuilder::CloudBuilder(const std::vector<StoredField>& fields, std::uint64_t points)
    : fields_(fields), wanted_(fields) {
  check_point_count(points);
  for (const std::size_t axis : wanted_.axes)
    as_floats_ = as_floats_ && fields[axis].type.fits_float();
  as_floats_ ? cloud.floats.reserve(4 * points) : cloud.doubles.reserve(4 * points);
}

template <typename Value>
void CloudBuilder::add(const Value& value_of) {
  const auto [x, y, z] = wanted_.axes;
  const std::array<double, 4> point = {value_of(x), value_of(y), value_of(z),
                                       wanted_.intensity ? value_of(*wanted_.intensity) : 0.0};
  std::optional<double> stamp;
  if (wanted_.time) stamp = value_of(*wanted_.time);
  if (!as_floats_) return add_point(cloud, point, stamp);
  std::array<float, 4> narrow{};
  std::copy(point.begin(), point.end(), narrow.begin());
  add_point(cloud, narrow, stamp);
}

void CloudBuilder::add_text(const Lines& lines, const Fields& words,
                            const std::vector<std::size_t>& starts) {
  add([&](std::size_t field) {
    const std::optional<double> number = parse_number(words[starts[field]]);
    if (!number) lines.fail(excerpt(words[starts[field]]) + " is not a number");
    return *number;
  });
}

void CloudBuilder::add_bytes(const std::vector<const char*>& starts, bool big_endian) {
  add([&](std::size_t field) { return load(starts[field], fields_[field].type, big_endian); });
}

void CloudBuilder::add_all(const std::vector<const char*>& starts, std::size_t rows,
                           std::size_t step) {
  const auto is_float = [&](std::size_t field) {
    return fields_[field].type.kind == 'F' && fields_[field].type.size == sizeof(float);
  };
  const auto at = [&](std::size_t field, std::size_t row) {
    return starts[field] + row * (step != 0 ? step : fields_[field].type.size);
  };
  const auto [x, y, z] = wanted_.axes;
  const std::size_t w = wanted_.intensity.value_or(x);
  if (!(is_float(x) && is_float(y) && is_float(z) && is_float(w))) {
    for (std::size_t row = 0; row < rows; ++row)
      add([&](std::size_t field) { return load(at(field, row), fields_[field].type, false); });
    return;
  }
  // The usual layout needs no conversion, and is then read as fast as a .bin file.
  const std::array<const char*, 4> first = {starts[x], starts[y], starts[z], starts[w]};
  const std::size_t stride = step != 0 ? step : sizeof(float);
  for (std::size_t row = 0; row < rows; ++row) {
    std::array<float, 4> point{};
    for (std::size_t i = 0; i < 4; ++i)
      std::memcpy(&point[i], first[i] + row * stride, sizeof(float));
    if (!wanted_.intensity) point[3] = 0;
    std::optional<double> stamp;
    if (wanted_.time) stamp = load(at(*wanted_.time, row), fields_[*wanted_.time].type, false);
    add_point(cloud, point, stamp);
  }
}

void check_room(std::uint64_t rows, std::size_t row_bytes, std::size_t available,
                const std::string& noun) {
  if (row_bytes == 0 || rows <= available / row_bytes) return;
  throw ParseError("it is truncated: the header claims " + std::to_string(rows) + " " + noun +
                   ", but there is room for at most " + std::to_string(available / row_bytes));
}

void check_point_count(std::uint64_t points) {
  if (points == 0) throw ParseError("it holds no points");
  if (points > std::uint64_t{1} << 30U)
    throw ParseError("it has over 2^30 points, which is the limit");
}

}  // namespace voxreg::io
