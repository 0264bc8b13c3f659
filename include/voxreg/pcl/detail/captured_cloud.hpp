#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <voxreg/context.hpp>
#include <voxreg/detail/option_fields.hpp>
#include <voxreg/detail/sizes.hpp>
#include <voxreg/errors.hpp>

namespace voxreg::detail {

using Covariances = std::vector<Eigen::Matrix3d>;
using Selection = std::optional<std::vector<std::int32_t>>;  ///< Unset selects every point.

/// A copy of a cloud's coordinates, with a cache of the clouds prepared from them. Thanks to the
/// copy, the caller may overwrite the cloud, or change options, after setting it.
class CapturedCloud {
 public:
  [[nodiscard]] std::size_t size() const { return xyz_.size() / 3; }
  [[nodiscard]] const float* point(std::size_t i) const { return &xyz_[3 * i]; }

  /// Compares bits, so that a NaN equals itself.
  template <typename Points>
  [[nodiscard]] bool equals(const Points& points) const {
    if (points.size() != size()) return false;
    const float* held = xyz_.data();
    for (const auto& p : points) {
      if (!same_bits(held[0], p.x) || !same_bits(held[1], p.y) || !same_bits(held[2], p.z)) {
        return false;
      }
      held += 3;
    }
    return true;
  }

  template <typename Points>
  void capture(const Points& points) {
    release();
    given_.reset();
    xyz_.resize(3 * points.size());
    float* held = xyz_.data();
    for (const auto& p : points) {
      held[0] = p.x;
      held[1] = p.y;
      held[2] = p.z;
      held += 3;
    }
  }

  /// Sets one covariance per captured point, in place of estimates. An empty vector clears them.
  void give_covariances(Covariances covariances) {
    with_given_.reset();
    given_.reset();
    if (!covariances.empty()) given_ = std::make_shared<const Covariances>(std::move(covariances));
  }
  [[nodiscard]] bool has_given_covariances() const { return given_ != nullptr; }

  /// Releases everything that is held in a backend's memory.
  void release() {
    prepared_.reset();
    with_given_.reset();
    whole_.reset();
  }

  const PreparedCloud& prepared(Context& context, const CloudOptions& options,
                                const Selection& selection) {
    if (!prepared_ || !same_fields(options, options_) || selection != selection_) {
      prepared_.reset();
      with_given_.reset();
      options_ = options;
      selection_ = selection;
      prepared_ = context.prepare(view_of(selection), options);
    }
    if (!given_) return *prepared_;
    if (!with_given_) with_given_ = with_given_covariances(context, *prepared_);
    return *with_given_;
  }

  /// Returns all finite points, ignoring filters and the selection, for neighbour searches.
  const PreparedCloud& whole(Context& context) {
    const CloudOptions all = every_point();
    const bool complete = !selection_ && options_.downsample == all.downsample &&
                          options_.min_range == all.min_range &&
                          options_.max_range == all.max_range;
    if (prepared_ && complete) return *prepared_;
    if (!whole_) whole_ = context.prepare(view_of({}), all);
    return *whole_;
  }

  /// Returns one covariance per captured point, which is zero for a point that is not used.
  Covariances covariances(Context& context, const CloudOptions& options) {
    if (given_) return *given_;
    const PreparedCloud& cloud = prepared(context, options, {});
    const Covariances of_used = context.covariances(cloud);
    const std::vector<std::int32_t> indices = context.input_indices(cloud);
    Covariances all(size(), Eigen::Matrix3d::Zero());
    for (std::size_t i = 0; i < indices.size(); ++i) all[indices[i]] = of_used[i];
    return all;
  }

 private:
  static bool same_bits(float a, float b) {
    std::uint32_t bits_a = 0;
    std::uint32_t bits_b = 0;
    std::memcpy(&bits_a, &a, sizeof(a));
    std::memcpy(&bits_b, &b, sizeof(b));
    return bits_a == bits_b;
  }

  [[nodiscard]] PointView view_of(const Selection& selection) const {
    if (selection && selection->empty()) return {};
    PointView points = view(xyz_.data(), size());
    if (selection) {
      points.indices = selection->data();
      points.index_count = selection->size();
    }
    return points;
  }

  PreparedCloud with_given_covariances(Context& context, const PreparedCloud& cloud) const {
    if (given_->size() != size()) {
      throw InvalidArgument("there are " + std::to_string(given_->size()) + " covariances for " +
                            std::to_string(size()) + " points");
    }
    if (!selection_ && cloud.size() == size()) return context.with_covariances(cloud, *given_);
    Covariances of_used;
    of_used.reserve(cloud.size());
    for (const std::int32_t i : context.input_indices(cloud)) of_used.push_back((*given_)[i]);
    return context.with_covariances(cloud, of_used);
  }

  std::vector<float> xyz_;
  std::shared_ptr<const Covariances> given_;
  CloudOptions options_;  ///< With `selection_`, what `prepared_` was built from.
  Selection selection_;
  std::optional<PreparedCloud> prepared_;
  std::optional<PreparedCloud> with_given_;
  std::optional<PreparedCloud> whole_;
};

}  // namespace voxreg::detail
