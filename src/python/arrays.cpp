#include "python/arrays.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>

#include <voxreg/errors.hpp>

namespace voxreg::python {

namespace {

/// Converts anything that NumPy can read as real numbers to a float64 array.
nb::object as_doubles(nb::handle object, const char* name) {
  const std::string expected = std::string(name) + " must be an array of real numbers on the host";
  nb::object array;
  try {
    array = nb::module_::import_("numpy").attr("asarray")(object);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    throw_type_error(expected + ", but this " + type_of(object) +
                     " is not: " + nb::str(error.value()).c_str());
  }
  const nb::object dtype = array.attr("dtype");
  if (std::strchr("fiu", *nb::str(dtype.attr("kind")).c_str()) == nullptr) {
    throw_type_error(expected + ", but is a " + type_of(object) + " of " + nb::str(dtype).c_str());
  }
  return array.attr("astype")("float64");
}

struct Release {
  void operator()(Py_buffer* buffer) const { PyBuffer_Release(buffer); }
};

/// Null unless `object` is a buffer of doubles.
std::unique_ptr<Py_buffer, Release> open_doubles(nb::handle object, Py_buffer& buffer) {
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  std::unique_ptr<Py_buffer, Release> open(&buffer);
  if (buffer.format == nullptr || std::string_view(buffer.format) != "d") return nullptr;
  return open;
}

Pose pose_from_rows(const double* rows) {
  Pose pose;
  pose.matrix() = Eigen::Map<const Eigen::Matrix<double, 4, 4, Eigen::RowMajor>>(rows);
  return pose;
}

}  // namespace

std::string shape_text(const std::size_t* shape, std::size_t dimensions) {
  std::string text = "(";
  for (std::size_t i = 0; i < dimensions; ++i) {
    if (i > 0) text += ", ";
    text += shape[i] == kAny ? "N" : std::to_string(shape[i]);
  }
  return text + (dimensions == 1 ? ",)" : ")");
}

std::string type_of(nb::handle object) {
  return object.is_none() ? "None" : nb::inst_name(object).c_str();
}

void throw_type_error(const std::string& message) {
  throw nb::type_error(message.c_str());
}

std::vector<double> read_numbers(nb::handle object, std::initializer_list<std::size_t> shape,
                                 const char* name) {
  Py_buffer buffer;
  auto open = open_doubles(object, buffer);
  if (!open) open = open_doubles(as_doubles(object, name), buffer);
  if (!open) throw std::bad_alloc();

  const std::vector<std::size_t> found(buffer.shape, buffer.shape + buffer.ndim);
  if (*shape.begin() == kAny && found.size() == 1 && found[0] == 0) return {};  // An empty list.
  const auto fits = [](std::size_t wanted, std::size_t is) {
    return wanted == kAny || wanted == is;
  };
  if (!std::equal(shape.begin(), shape.end(), found.begin(), found.end(), fits)) {
    throw InvalidArgument(std::string(name) + " must have the shape " +
                          shape_text(shape.begin(), shape.size()) + ", but has the shape " +
                          shape_text(found.data(), found.size()));
  }
  std::vector<double> numbers(static_cast<std::size_t>(buffer.len) / sizeof(double));
  if (!numbers.empty() && PyBuffer_ToContiguous(numbers.data(), &buffer, buffer.len, 'C') != 0) {
    throw nb::python_error();
  }
  return numbers;
}

Pose read_pose(nb::handle object, const char* name) {
  return pose_from_rows(read_numbers(object, {4, 4}, name).data());
}

Pose pose_or_identity(const std::optional<ArrayLike>& object, const char* name) {
  return object ? read_pose(*object, name) : Pose::Identity();
}

std::vector<Pose> read_poses(nb::handle object, const char* name) {
  const std::vector<double> numbers = read_numbers(object, {kAny, 4, 4}, name);
  std::vector<Pose> poses(numbers.size() / 16);
  for (std::size_t i = 0; i < poses.size(); ++i) poses[i] = pose_from_rows(&numbers[16 * i]);
  return poses;
}

Table view_as_table(const Array<std::uint8_t>& bytes, std::size_t row_size,
                    std::initializer_list<Column> columns) {
  nb::list names;
  nb::list formats;
  nb::list offsets;
  for (const Column& column : columns) {
    names.append(column.name);
    formats.append(column.format);
    offsets.append(column.offset);
  }
  nb::dict dtype;
  dtype["names"] = names;
  dtype["formats"] = formats;
  dtype["offsets"] = offsets;
  dtype["itemsize"] = row_size;
  return nb::borrow<Table>(nb::cast(bytes).attr("view")(dtype));
}

}  // namespace voxreg::python
