#pragma once

#include <optional>

#include "python/borrowed_array.hpp"

namespace voxreg::python {

/// An array of points, or Python's `PointView`, as the library's `PointView`. Make it and destroy
/// it with the GIL held.
class BorrowedPoints {
 public:
  BorrowedPoints(nb::handle points, const Place& reader, const char* name);

  [[nodiscard]] const PointView& view() const { return view_; }

 private:
  /// Borrows the points as one row each.
  const BorrowedArray& borrow_rows(nb::handle array, const Place& reader, const char* name);
  void take_points(const BorrowedArray& points);
  void take_indices(const BorrowedArray& indices);
  void take_times(const BorrowedArray& times);
  void take_attributes(const BorrowedArray& attributes);
  void check_beside_points(const BorrowedArray& array, const char* name) const;
  void check_length(const BorrowedArray& array, const char* name) const;

  PointView view_;
  std::optional<BorrowedArray> points_, indices_, times_, attributes_;
};

}  // namespace voxreg::python
