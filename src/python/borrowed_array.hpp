#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <voxreg/point_view.hpp>

#include "python/module.hpp"

namespace voxreg::python {

/// Where a context runs.
struct Place {
  static constexpr int kHost = -1;
  int device = kHost;
  std::uintptr_t stream = 0;  ///< The caller's; 0 if the context has a private one.
};

/// A zero-copy view of a Python array, through the buffer protocol or DLPack. It keeps the array's
/// memory alive. Construct and destroy it with the GIL held.
class BorrowedArray {
 public:
  /// A GPU array must be on the GPU of `reader`. Work that its library has queued for it is ordered
  /// before the context's next call. `name` and `expected` are used in error messages.
  BorrowedArray(nb::handle array, const Place& reader, const char* name, const char* expected);

  const char* data = nullptr;
  std::vector<std::size_t> shape;
  std::array<std::ptrdiff_t, 2> strides{};  ///< Bytes, along the first two dimensions.
  std::string dtype;                        ///< As NumPy names it.
  Memory memory = Memory::Host;

  [[noreturn]] void refuse_dtype() const;
  [[noreturn]] void refuse_shape(const char* hint = "") const;

 private:
  void read_buffer(nb::handle array);
  void read_dlpack(nb::handle array, const Place& reader);
  void read_torch(nb::handle tensor, const Place& reader);
  void read_capsule(nb::object capsule, const Place& reader);
  void check_place(int device_type, int device, const Place& reader) const;
  [[nodiscard]] std::string expectation() const;

  const char* name_;
  const char* expected_;
  nb::object keeper_;  ///< A memoryview or a DLPack capsule.
};

}  // namespace voxreg::python
