#include "python/borrowed_points.hpp"

#include <climits>

#include <voxreg/errors.hpp>

namespace voxreg::python {

namespace {

bool is_point_view(nb::handle object) {
  static nb::handle type;  // The GIL guards it.
  if (!type.is_valid()) {
    type = nb::object(nb::module_::import_("voxreg._points").attr("PointView")).release();
  }
  return PyType_IsSubtype(Py_TYPE(object.ptr()), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

/// Whether four-byte values are aligned, and adjacent along `dimension`.
bool is_packed(const BorrowedArray& array, std::size_t dimension) {
  if (array.shape[0] == 0) return true;
  const auto address = reinterpret_cast<std::uintptr_t>(array.data);
  return address % 4 == 0 && (array.shape[0] == 1 || array.strides[0] % 4 == 0) &&
         (dimension >= array.shape.size() || array.shape[dimension] <= 1 ||
          array.strides[dimension] == 4);
}

}  // namespace

BorrowedPoints::BorrowedPoints(nb::handle points, const Place& reader, const char* name) {
  if (!is_point_view(points)) {
    take_points(borrow_rows(points, reader, name));
    return;
  }
  take_points(borrow_rows(points.attr("data"), reader, name));
  if (const nb::object array = points.attr("indices"); !array.is_none()) {
    take_indices(indices_.emplace(array, reader, "indices", "a 1-D array of int32"));
  }
  if (const nb::object array = points.attr("times"); !array.is_none()) {
    take_times(times_.emplace(array, reader, "times", "a 1-D array of float32"));
  }
  if (const nb::object array = points.attr("attributes"); !array.is_none()) {
    take_attributes(
        attributes_.emplace(array, reader, "attributes", "an N or N x K array of float32"));
  }
}

const BorrowedArray& BorrowedPoints::borrow_rows(nb::handle array, const Place& reader,
                                                 const char* name) {
  constexpr const char* kPoints = "an N x 3 to N x 16 or H x W x 3 array of float32 or float64";
  const BorrowedArray& given = points_.emplace(array, reader, name, kPoints);
  if (given.dtype != "float32" && given.dtype != "float64") {
    if (nb::getattr(nb::getattr(array, "dtype", nb::none()), "names", nb::none()).is_none())
      given.refuse_dtype();
    return borrow_rows(nb::module_::import_("voxreg._points").attr("coordinates")(array), reader,
                       name);
  }
  const std::vector<std::size_t>& shape = given.shape;
  if (shape.size() == 3 && shape[2] == 3 && nb::hasattr(array, "reshape"))
    return borrow_rows(array.attr("reshape")(shape[0] * shape[1], 3), reader, name);
  if (shape.size() != 2 || shape[1] < 3) given.refuse_shape();
  if (shape[1] > 16) given.refuse_shape(", so it is probably transposed");
  return given;
}

void BorrowedPoints::take_points(const BorrowedArray& points) {
  view_.scalar = points.dtype == "float32" ? Scalar::Float32 : Scalar::Float64;
  view_.memory = points.memory;
  view_.count = points.shape[0];
  view_.data = view_.count > 0 ? points.data : nullptr;
  // An unused stride, such as that of a single row, may hold any value, so it is replaced.
  view_.point_stride = view_.count > 1 ? points.strides[0] : 0;
  view_.component_stride = view_.count > 0 ? points.strides[1] : std::ptrdiff_t{sizeof(double)};
}

void BorrowedPoints::take_indices(const BorrowedArray& indices) {
  if (indices.dtype != "int32") indices.refuse_dtype();
  if (indices.shape.size() != 1) indices.refuse_shape();
  check_beside_points(indices, "indices");
  if (!is_packed(indices, 0)) throw InvalidArgument("indices must be contiguous and aligned");
  view_.index_count = indices.shape[0];
  if (indices.shape[0] > 0) view_.indices = reinterpret_cast<const std::int32_t*>(indices.data);
}

void BorrowedPoints::take_times(const BorrowedArray& times) {
  if (times.dtype != "float32") times.refuse_dtype();
  if (times.shape.size() != 1) times.refuse_shape();
  check_beside_points(times, "times");
  check_length(times, "times");
  if (view_.count > 0) view_.times = reinterpret_cast<const float*>(times.data);
  if (view_.count > 1) view_.time_stride = times.strides[0];
}

void BorrowedPoints::take_attributes(const BorrowedArray& attributes) {
  if (attributes.dtype != "float32") attributes.refuse_dtype();
  if (attributes.shape.empty() || attributes.shape.size() > 2) attributes.refuse_shape();
  const std::size_t each = attributes.shape.size() == 2 ? attributes.shape[1] : 1;
  if (each > INT_MAX) attributes.refuse_shape();
  check_beside_points(attributes, "attributes");
  check_length(attributes, "attributes");
  if (each == 0) return;
  if (!is_packed(attributes, 1)) {
    throw InvalidArgument("each point's attributes must be adjacent and aligned, as in C order");
  }
  view_.attribute_count = static_cast<int>(each);
  if (view_.count > 0) view_.attributes = reinterpret_cast<const float*>(attributes.data);
  view_.attribute_stride =
      view_.count > 1 ? attributes.strides[0] : std::ptrdiff_t{4} * view_.attribute_count;
}

void BorrowedPoints::check_beside_points(const BorrowedArray& array, const char* name) const {
  if (array.memory == view_.memory) return;
  throw InvalidArgument(std::string(name) + " must be where the points are, on " +
                        (view_.memory == Memory::Host ? "the host" : "the GPU"));
}

void BorrowedPoints::check_length(const BorrowedArray& array, const char* name) const {
  if (array.shape[0] == view_.count) return;
  throw InvalidArgument(std::string(name) + " must have a row for each of the " +
                        std::to_string(view_.count) + " points, but has " +
                        std::to_string(array.shape[0]));
}

}  // namespace voxreg::python
