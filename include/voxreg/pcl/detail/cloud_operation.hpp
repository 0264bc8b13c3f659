#pragma once

#include <unistd.h>

#include <cmath>
#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <pcl/pcl_base.h>
#include <pcl/point_types.h>

#include <voxreg/context.hpp>
#include <voxreg/errors.hpp>
#include <voxreg/pcl/detail/backend_settings.hpp>
#include <voxreg/pcl/detail/captured_cloud.hpp>

namespace voxreg::detail {

/// Returns this thread's cached context for `options`. PCL programs create a new filter for each
/// cloud, and creating a context would cost more than the filtering. Returns null once the thread
/// is ending, as it is in the destructor of a static object.
inline Context* context_of_thread(const ContextOptions& options) {
  struct Entry {
    ContextOptions options;
    pid_t process;  ///< A forked child cannot use its parent's GPU context.
    Context context;
  };
  thread_local bool ended = false;  // It has no destructor, so it can be read to the last.
  struct Cache {
    std::list<Entry> entries;
    ~Cache() { ended = true; }
  };
  if (ended) return nullptr;
  thread_local Cache cache;
  const pid_t process = ::getpid();
  for (Entry& entry : cache.entries) {
    if (entry.process == process && same_fields(entry.options, options)) return &entry.context;
  }
  return &cache.entries.emplace_back(Entry{options, process, Context(options)}).context;
}

template <typename PointT>
bool is_finite(const PointT& point) {
  return std::isfinite(point.x) && std::isfinite(point.y) && std::isfinite(point.z);
}

/// Returns a view of the selected points, without copying. The selection must outlive the view.
template <typename PointT>
PointView view_of(const pcl::PointCloud<PointT>& cloud, const Selection& selection = {}) {
  static_assert(std::is_same_v<decltype(PointT::x), float>, "PCL's coordinates are floats");
  if (cloud.empty()) return {};
  const auto byte_of = [](const float& value) { return reinterpret_cast<const char*>(&value); };
  PointView points = view(&cloud[0].x, cloud.size());
  points.point_stride = sizeof(PointT);
  points.component_stride = byte_of(cloud[0].y) - byte_of(cloud[0].x);
  if (byte_of(cloud[0].z) - byte_of(cloud[0].y) != points.component_stride) {
    throw InvalidArgument("the point type's x, y and z are not evenly spaced");
  }
  if (selection) {
    points.indices = selection->data();
    points.index_count = selection->size();
  }
  return points;
}

/// Adds a backend to `Base`, which is a `pcl::PCLBase`.
template <typename Base>
class CloudOperation : public BackendSettings<CloudOperation<Base>, Base> {
 public:
  using BackendSettings<CloudOperation, Base>::BackendSettings;

  /// Sets the backend options. Unless a stream is given, all objects that run on one thread with
  /// equal options share one context, which lives as long as the thread.
  void setContextOptions(const ContextOptions& options) {
    if (!same_fields(options, context_options_)) own_context_.reset();
    context_options_ = options;
  }
  [[nodiscard]] ContextOptions getContextOptions() const { return context_options_; }

  /// Returns the context's memory and timing totals, creating the context if needed.
  [[nodiscard]] Statistics getStatistics() const { return context().statistics(); }

 protected:
  [[nodiscard]] Context& context() const {
    // A stream's context is not cached, since the caller may destroy the stream after this object.
    Context* cached =
        context_options_.stream == nullptr ? context_of_thread(context_options_) : nullptr;
    if (cached != nullptr) return *cached;
    if (!own_context_) own_context_ = std::make_shared<Context>(context_options_);
    return *own_context_;
  }

  /// Returns the caller's indices, after checking that each is within the input.
  [[nodiscard]] Selection selection() const {
    if (!this->indices_ || this->fake_indices_) return {};
    const std::size_t size = this->input_->size();
    for (const auto index : *this->indices_) {
      if (static_cast<std::size_t>(index) < size) continue;
      throw InvalidArgument("index " + std::to_string(index) + " is not in the cloud of " +
                            std::to_string(size) + " points");
    }
    return Selection(std::in_place, this->indices_->begin(), this->indices_->end());
  }

 private:
  ContextOptions context_options_;
  mutable std::shared_ptr<Context> own_context_;
};

}  // namespace voxreg::detail
