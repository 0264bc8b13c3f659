#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <pcl/search/search.h>

#include <voxreg/detail/sizes.hpp>
#include <voxreg/pcl/detail/cloud_operation.hpp>

namespace voxreg::detail {

/// Turns the native inliers into PCL's outputs, for both outlier filters. `Base` is the PCL class.
template <typename PointT, typename Base>
class OutlierRemoval : public CloudOperation<Base> {
 public:
  /// Has no effect: the search runs on the backend.
  void setSearchMethod(const typename pcl::search::Search<PointT>::Ptr& /*tree*/) {}

 protected:
  using CloudOperation<Base>::CloudOperation;

  virtual PreparedCloud inliers(const PreparedCloud& cloud, const PreparedCloud* surface) = 0;
  [[nodiscard]] virtual bool keepsNonFinite() const = 0;

  void applyFilter(pcl::Indices& indices) override {
    const auto& input = *this->input_;
    const Selection selection = this->selection();
    Context& context = this->context();
    const PreparedCloud whole = context.prepare(view_of(input), every_point());
    const std::vector<std::int32_t> good = context.input_indices(
        selection ? inliers(context.prepare(view_of(input, selection), every_point()), &whole)
                  : inliers(whole, nullptr));

    // Build the results in temporaries: either output may be the vector given to `setIndices`.
    pcl::Indices kept;
    pcl::Indices removed;
    kept.reserve(this->indices_->size());
    auto next_good = good.begin();
    for (const auto index : *this->indices_) {
      const bool inlier = next_good != good.end() && *next_good == index;
      if (inlier) ++next_good;
      const bool judged = inlier || is_finite(input[index]);
      if (judged ? inlier != this->negative_ : keepsNonFinite()) {
        kept.push_back(index);
      } else if (this->extract_removed_indices_) {
        removed.push_back(index);
      }
    }
    indices = std::move(kept);
    *this->removed_indices_ = std::move(removed);
  }

  /// Overridden because, in older versions of PCL, the base's version runs PCL's own search.
  void applyFilter(pcl::PointCloud<PointT>& output) override {
    const auto& input = *this->input_;
    if (this->keep_organized_) this->extract_removed_indices_ = true;
    pcl::Indices kept;
    applyFilter(kept);

    if (this->keep_organized_) {
      output = input;
      for (const auto index : *this->removed_indices_) {
        output[index].x = output[index].y = output[index].z = this->user_filter_value_;
      }
      if (!std::isfinite(this->user_filter_value_)) output.is_dense = false;
      return;
    }
    output.points.clear();
    output.points.reserve(kept.size());
    for (const auto index : kept) output.points.push_back(input[index]);
    const bool all = kept.size() == input.size();
    output.width = all ? input.width : static_cast<std::uint32_t>(kept.size());
    output.height = all ? input.height : 1;
    output.is_dense = input.is_dense;
  }
};

}  // namespace voxreg::detail
