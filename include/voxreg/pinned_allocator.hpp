#pragma once

#include <cstddef>

#include <voxreg/export.hpp>

namespace voxreg {

namespace detail {

VOXREG_API void* allocate_pinned(std::size_t count, std::size_t size);
VOXREG_API void release_pinned(void* memory) noexcept;

}  // namespace detail

/// An allocator of page-locked host memory, which a GPU reads several times faster than the usual
/// kind: `std::vector<float, voxreg::PinnedAllocator<float>>`. Each allocation is slow, so keep the
/// buffer from scan to scan. Without a GPU it gives ordinary memory. It throws `OutOfMemory`.
template <typename T>
struct PinnedAllocator {
  using value_type = T;

  PinnedAllocator() = default;
  template <typename Other>
  PinnedAllocator(const PinnedAllocator<Other>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    static_assert(alignof(T) <= 256);
    return static_cast<T*>(detail::allocate_pinned(count, sizeof(T)));
  }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { detail::release_pinned(memory); }

  template <typename Other>
  bool operator==(const PinnedAllocator<Other>& /*other*/) const noexcept {
    return true;
  }
  template <typename Other>
  bool operator!=(const PinnedAllocator<Other>& /*other*/) const noexcept {
    return false;
  }
};

}  // namespace voxreg
