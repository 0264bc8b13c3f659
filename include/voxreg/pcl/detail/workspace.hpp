#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <voxreg/context.hpp>
#include <voxreg/pcl/detail/backend_settings.hpp>
#include <voxreg/pcl/detail/captured_cloud.hpp>

namespace voxreg::detail {

/// The state that a PCL class caches between calls: the context, both clouds and the target's map.
/// Each is built on first use, and rebuilt only when its inputs change.
class Workspace {
 public:
  Workspace() = default;
  /// The copy shares the prepared data, which is immutable, and creates its own context.
  Workspace(const Workspace& other)
      : context_options_(other.context_options_),
        source_(other.source_),
        target_(other.target_),
        map_(other.map_),
        map_options_(other.map_options_),
        given_map_(other.given_map_) {}
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() = default;

  [[nodiscard]] const ContextOptions& context_options() const { return context_options_; }

  void set_context_options(const ContextOptions& options) {
    if (same_fields(options, context_options_)) return;
    context_options_ = options;
    map_.reset();
    source_.release();
    target_.release();
    last_source_.release();
    context_.reset();
  }

  Context& context() { return context_ ? *context_ : context_.emplace(context_options_); }

  [[nodiscard]] const CapturedCloud& source() const { return source_; }
  [[nodiscard]] const CapturedCloud& target() const { return target_; }

  template <typename Points>
  void set_source(const Points& points) {
    if (source_.equals(points)) return;
    std::swap(source_, last_source_);
    if (!adopt(source_, target_, points)) source_.capture(points);
  }

  template <typename Points>
  void set_target(const Points& points) {
    given_map_.reset();
    if (target_.equals(points)) return;
    map_.reset();
    if (!adopt(target_, source_, points) && !adopt(target_, last_source_, points)) {
      target_.capture(points);
    }
  }

  /// Uses `map` as the target until another target is set.
  void set_target_map(const VoxelMap& map) {
    given_map_ = map;
    map_.reset();
    voxels_.reset();
  }

  void swap_clouds() {
    given_map_.reset();
    std::swap(source_, target_);
    map_.reset();
  }

  void set_source_covariances(Covariances given) { source_.give_covariances(std::move(given)); }

  void set_target_covariances(Covariances given) {
    if (!given.empty() || target_.has_given_covariances()) map_.reset();
    target_.give_covariances(std::move(given));
  }

  Covariances source_covariances(const CloudOptions& options) {
    return source_.covariances(context(), options);
  }

  Covariances target_covariances(const CloudOptions& options) {
    return target_.covariances(context(), options);
  }

  Result align(const Selection& selection, const Pose& guess, const Options& options) {
    return with_inputs(selection, options, [&](const auto& to, const PreparedCloud& from) {
      return context().align(to, from, guess, options);
    });
  }

  Result align_global(const Selection& selection, const Options& options) {
    return with_inputs(selection, options, [&](const auto& to, const PreparedCloud& from) {
      return context().align_global(to, from, options);
    });
  }

  Linearization linearize(const Selection& selection, const Pose& pose, const Options& options) {
    return with_inputs(selection, options, [&](const auto& to, const PreparedCloud& from) {
      return context().linearize(to, from, pose, options);
    });
  }

  /// The target's voxels, sorted by cell. They are downloaded once for each map.
  const std::vector<Voxel>& target_voxels(const Options& options) {
    const VoxelMap& map = given_map_ ? *given_map_ : built_map(options);
    return voxels_ ? *voxels_ : voxels_.emplace(context().voxels(map));
  }

  NearestPoints nearest_in_target(const PointView& queries) {
    return context().nearest(target_.whole(context()), queries);
  }

 private:
  template <typename Points>
  static bool adopt(CapturedCloud& into, const CapturedCloud& from, const Points& points) {
    if (!from.equals(points)) return false;
    into = from;
    into.give_covariances({});
    return true;
  }

  template <typename Use>
  auto with_inputs(const Selection& selection, const Options& options, const Use& use)
      -> decltype(use(VoxelMap{}, PreparedCloud{})) {
    if (given_map_) return use(*given_map_, source_.prepared(context(), options.cloud, selection));
    const PreparedCloud& to = target_.prepared(context(), options.cloud, {});
    const PreparedCloud& from = source_.prepared(context(), options.cloud, selection);
    return uses_voxel_map(options.method) ? use(built_map(options), from) : use(to, from);
  }

  const VoxelMap& built_map(const Options& options) {
    const bool current = map_ && options.method == map_options_.method &&
                         same_fields(options.cloud, map_options_.cloud) &&
                         same_fields(options.map, map_options_.map);
    if (current) return *map_;
    map_.reset();
    voxels_.reset();
    map_options_ = options;
    return map_.emplace(
        context().build_map(target_.prepared(context(), options.cloud, {}), options));
  }

  ContextOptions context_options_;
  std::optional<Context> context_;
  CapturedCloud source_;
  CapturedCloud target_;
  /// The previous source. Odometry may set the next source before passing this one as the target.
  CapturedCloud last_source_;
  std::optional<VoxelMap> map_;
  Options map_options_;
  std::optional<VoxelMap> given_map_;
  std::optional<std::vector<Voxel>> voxels_;
};

}  // namespace voxreg::detail
