#include <algorithm>
#include <cstdint>
#include <string>

#include <voxreg/errors.hpp>
#include <voxreg/pinned_allocator.hpp>

#include "engine/backends.hpp"

namespace voxreg::detail {

namespace {

/// Never destroyed, because a caller's static buffer may be released at any time during exit.
MemorySource& pinned_memory() {
  static MemorySource* const memory = [] {
    auto pinned = make_pinned_memory();
    return (pinned ? std::move(pinned) : make_host_memory()).release();
  }();
  return *memory;
}

}  // namespace

void* allocate_pinned(std::size_t count, std::size_t size) {
  void* memory = nullptr;
  if (count <= PTRDIFF_MAX / size)
    memory = pinned_memory().allocate(std::max<std::size_t>(count * size, 1));
  if (memory != nullptr) return memory;
  throw OutOfMemory("out of memory: " + std::to_string(count) + " elements of " +
                    std::to_string(size) + " bytes do not fit in pinned memory; " +
                    pinned_memory().shortage());
}

void release_pinned(void* memory) noexcept {
  pinned_memory().release(memory);
}

}  // namespace voxreg::detail
