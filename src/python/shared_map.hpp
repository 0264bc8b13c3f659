#pragma once

#include <mutex>
#include <utility>

#include "python/shared_context.hpp"

namespace voxreg::python {

/// Python's `VoxelMap`. Unlike the C++ class, it is thread-safe, and it migrates to the backend of
/// the context that uses it. That is how an unpickled map reaches the GPU.
class SharedMap {
 public:
  struct Held {
    VoxelMap map;
    int device = Place::kHost;
  };

  SharedMap() = default;
  explicit SharedMap(Held held) : held_(std::move(held)) {}

  /// A copy, which later edits leave alone. Call it with the GIL held.
  [[nodiscard]] Held copy() const {
    return without_gil([&] {
      const auto lock = detail::lock_or_stop(mutex_);
      return held_;
    });
  }

  /// Runs `work(context, map)` on a copy, so that readers do not wait for each other.
  template <typename Work>
  auto read(const SharedContext& reader, const Work& work) {
    return reader.run([&](Context& context) {
      auto lock = detail::lock_or_stop(mutex_);
      const VoxelMap map = moved_to(context, reader.place().device);
      lock.unlock();
      return work(context, map);
    });
  }

  /// Runs `work(context, map)` on the map itself, one thread at a time.
  template <typename Work>
  void edit(const SharedContext& editor, const Work& work) {
    editor.run([&](Context& context) {
      const auto lock = detail::lock_or_stop(mutex_);
      work(context, moved_to(context, editor.place().device));
    });
  }

 private:
  VoxelMap& moved_to(Context& context, int device);

  mutable std::timed_mutex mutex_;
  Held held_;
};

/// Wraps a new map for Python, which takes ownership.
inline std::unique_ptr<SharedMap> share(VoxelMap map, int device) {
  return std::make_unique<SharedMap>(SharedMap::Held{std::move(map), device});
}

}  // namespace voxreg::python
