#pragma once

#include <cstddef>
#include <memory>

#include <voxreg/export.hpp>
#include <voxreg/result.hpp>

namespace voxreg {

namespace detail {
struct Cloud;
}

/// A preprocessed cloud in a backend's memory, made by `Context::prepare` or a filter. Its search
/// tree and covariances are built on first use and cached, so reusing a source as the next target
/// does not compute them again.
///
/// It is immutable, and copies share its memory. It may outlive its context. Any context of the
/// same backend and device may read it, from any thread.
class VOXREG_API PreparedCloud {
 public:
  PreparedCloud() = default;  ///< Creates an empty cloud.

  [[nodiscard]] std::size_t size() const { return counts().used; }
  [[nodiscard]] PointCounts counts() const;
  [[nodiscard]] int attribute_count() const;  ///< As in the `PointView` that it came from.

 private:
  friend class Context;
  std::shared_ptr<const detail::Cloud> cloud_;
};

}  // namespace voxreg
