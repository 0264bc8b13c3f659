#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "engine/memory_pool.hpp"

namespace voxreg::detail {

/// An uninitialised array in a backend's memory.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= MemoryPool::kAlignment);

 public:
  Buffer() = default;
  Buffer(const std::shared_ptr<MemoryPool>& pool, std::size_t size)
      : data_(size > 0 ? static_cast<T*>(pool->take(size * sizeof(T))) : nullptr, GiveBack{pool}),
        size_(size) {}

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  /// Keeps the first `size` elements, and gives the rest of the memory back. No work that uses the
  /// buffer may be queued.
  void shrink(std::size_t size) {
    if (size == 0) data_.reset();
    if (data_) data_.get_deleter().pool->shrink(data(), size * sizeof(T));
    size_ = size;
  }

 private:
  struct GiveBack {
    std::shared_ptr<MemoryPool> pool;
    void operator()(T* memory) const noexcept { pool->give_back(memory); }
  };

  std::unique_ptr<T, GiveBack> data_;
  std::size_t size_ = 0;
};

}  // namespace voxreg::detail
