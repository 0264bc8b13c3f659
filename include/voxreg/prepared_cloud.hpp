#pragma once

#include <cstddef>
#include <memory>

#include <voxreg/export.hpp>
#include <voxreg/result.hpp>

namespace voxreg {

namespace detail {
struct Cloud;
}

/// Filtered points in a backend's memory, made by `Context::prepare` or a filter. Its search tree
/// and covariances are built once, when a method first needs them, so a source costs nothing more
/// when it becomes the next target.
///
/// It never changes, copies are cheap and share it, and it may outlive its context. Any context of
/// the same backend and device may read it, from any thread.
class VOXREG_API PreparedCloud {
 public:
  PreparedCloud() = default;  ///< No points.

  [[nodiscard]] std::size_t size() const { return counts().used; }
  [[nodiscard]] PointCounts counts() const;
  [[nodiscard]] int attribute_count() const;  ///< As in the `PointView` that it came from.

 private:
  friend class Context;
  std::shared_ptr<const detail::Cloud> cloud_;
};

}  // namespace voxreg
