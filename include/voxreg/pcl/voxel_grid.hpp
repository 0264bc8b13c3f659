#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pcl/common/io.h>
#include <pcl/filters/voxel_grid.h>

#include <voxreg/detail/sizes.hpp>
#include <voxreg/pcl/detail/averaged_fields.hpp>
#include <voxreg/pcl/detail/cloud_operation.hpp>
#include <voxreg/pcl/detail/host_grid.hpp>

namespace voxreg {

/// Replaces `pcl::VoxelGrid`, whose setters and leaf layout it inherits. The cloud may have any
/// extent. The centroids are ordered by the first input point of each cell.
template <typename PointT>
class VoxelGrid : public detail::CloudOperation<pcl::VoxelGrid<PointT>> {
  using Cloud = pcl::PointCloud<PointT>;

 public:
  using Ptr = pcl::shared_ptr<VoxelGrid>;
  using ConstPtr = pcl::shared_ptr<const VoxelGrid>;

  VoxelGrid() { this->filter_name_ = "voxreg::VoxelGrid"; }

 protected:
  void applyFilter(Cloud& output) override {
    const detail::Selection selection = withinLimits(this->selection());
    std::optional<Centroids> found = onBackend(selection);
    Centroids centroids = found ? std::move(*found) : onHost(selection);
    describeGrid(selection, centroids);
    output.points.swap(centroids.points);
    output.width = static_cast<std::uint32_t>(output.size());
    output.height = 1;
    output.is_dense = true;
  }

 private:
  struct Centroids {
    typename Cloud::VectorType points;
    std::vector<std::int32_t> firsts;  ///< Each cell's first input point, for the leaf layout.
  };

  [[nodiscard]] Eigen::Array3f inverseLeaf() const {
    return this->inverse_leaf_size_.template head<3>();
  }

  /// Narrows the selection to the points that pass the limits on the filter field.
  [[nodiscard]] detail::Selection withinLimits(detail::Selection selection) const {
    const std::string& name = this->filter_field_name_;
    if (name.empty()) return selection;
    std::vector<pcl::PCLPointField> fields;
    const int field = pcl::getFieldIndex<PointT>(name, fields);
    if (field < 0 || fields[field].datatype != pcl::PCLPointField::FLOAT32) {
      throw InvalidArgument("the point type has no float field '" + name + "' to filter by");
    }
    const double least = this->filter_limit_min_;
    const double most = this->filter_limit_max_;
    std::vector<std::int32_t> passed;
    for (const auto index : *this->indices_) {
      const auto* point = reinterpret_cast<const char*>(&(*this->input_)[index]);
      float value = 0.0F;
      std::memcpy(&value, point + fields[field].offset, sizeof(value));
      const bool cut = this->filter_limit_negative_ ? value > least && value < most
                                                    : value < least || value > most;
      if (!cut) passed.push_back(static_cast<std::int32_t>(index));
    }
    return passed;
  }

  /// Downsamples on the backend. Returns nothing for the cases that need `onHost`.
  [[nodiscard]] std::optional<Centroids> onBackend(const detail::Selection& selection) const {
    using Fields = detail::AveragedFields<PointT>;
    constexpr unsigned int kMostPoints = 1U << 30U;
    VoxelGridOptions options;
    options.leaf_size = this->getLeafSize().template cast<double>();
    options.min_points = static_cast<int>(std::clamp(this->min_points_per_voxel_, 1U, kMostPoints));
    Context& context = this->context();
    if (pcl::traits::has_label<PointT>::value && this->downsample_all_data_) {
      context.voxel_grid({}, options);  // Only validates the settings.
      return {};
    }

    PointView points = detail::view_of(*this->input_, selection);
    Fields fields;
    const bool averaged = Fields::kCount > 0 && this->downsample_all_data_ && points.count > 0;
    if (averaged) fields.attach(*this->input_, points);
    const PreparedCloud grid =
        context.voxel_grid(context.prepare(points, detail::every_point()), options);
    if (grid.counts().out_of_range > 0) return {};

    const std::vector<Eigen::Vector3d> positions = context.points(grid);
    const std::vector<float> means = averaged ? context.attributes(grid) : std::vector<float>();
    Centroids centroids;
    centroids.points.reserve(positions.size());
    for (std::size_t i = 0; i < positions.size(); ++i) {
      PointT& point = centroids.points.emplace_back();
      point.getVector4fMap() << positions[i].cast<float>(), 1.0F;
      if (averaged) Fields::unpack(&means[Fields::kCount * i], point);
    }
    if (this->save_leaf_layout_) centroids.firsts = context.input_indices(grid);
    return centroids;
  }

  [[nodiscard]] Centroids onHost(const detail::Selection& selection) const {
    const Cloud& input = *this->input_;
    Centroids centroids;
    for (const auto& cell : selection
                                ? detail::cells_on_host(input, *selection, inverseLeaf())
                                : detail::cells_on_host(input, *this->indices_, inverseLeaf())) {
      if (cell.centroid.getSize() < this->min_points_per_voxel_) continue;
      PointT mean{};
      cell.centroid.get(mean);
      PointT& point = centroids.points.emplace_back(this->downsample_all_data_ ? mean : PointT{});
      point.getVector4fMap() << mean.x, mean.y, mean.z, 1.0F;
      centroids.firsts.push_back(cell.first);
    }
    return centroids;
  }

  [[nodiscard]] Eigen::AlignedBox3f bounds(const detail::Selection& selection,
                                           const Centroids& centroids) const {
    Eigen::AlignedBox3f box;
    const auto extend = [&box](const PointT& point) {
      if (detail::is_finite(point)) box.extend(point.getVector3fMap());
    };
    // Bounding the centroids is cheaper, and covers the same cells unless some were dropped.
    if (this->min_points_per_voxel_ <= 1 && !this->save_leaf_layout_) {
      for (const PointT& point : centroids.points) box.extend(point.getVector3fMap());
    } else if (selection) {
      for (const std::int32_t index : *selection) extend((*this->input_)[index]);
    } else {
      for (const PointT& point : *this->input_) extend(point);
    }
    return box;
  }

  /// Sets the grid members that PCL's getters return. They are zero if cell indices overflow `int`.
  void describeGrid(const detail::Selection& selection, const Centroids& centroids) {
    this->min_b_ = this->max_b_ = this->div_b_ = this->divb_mul_ = Eigen::Vector4i::Zero();
    this->leaf_layout_.clear();
    const Eigen::AlignedBox3f box = bounds(selection, centroids);
    if (box.isEmpty()) return;
    const Eigen::Array3f inverse_leaf = inverseLeaf();
    const Eigen::Array3d low = (box.min().array() * inverse_leaf).floor().cast<double>();
    const Eigen::Array3d high = (box.max().array() * inverse_leaf).floor().cast<double>();
    const double cells = (high - low + 1).prod();
    constexpr double kMost = std::numeric_limits<int>::max();
    if (!(cells <= kMost && low.minCoeff() >= -kMost && high.maxCoeff() <= kMost)) {
      if (!this->save_leaf_layout_) return;
      throw InvalidArgument("setSaveLeafLayout needs a grid of under 2^31 cells: enlarge the leaf");
    }
    const Eigen::Vector3i divisions = (high - low + 1).cast<int>();
    this->min_b_ << low.cast<int>(), 0;
    this->max_b_ << high.cast<int>(), 0;
    this->div_b_ << divisions, 0;
    this->divb_mul_ << 1, divisions.x(), divisions.x() * divisions.y(), 0;
    if (!this->save_leaf_layout_) return;

    this->leaf_layout_.assign(static_cast<std::size_t>(cells), -1);
    for (std::size_t i = 0; i < centroids.firsts.size(); ++i) {
      const Eigen::Array3f cell =
          detail::cell_of((*this->input_)[centroids.firsts[i]], inverse_leaf);
      const Eigen::Vector3i offset = (cell.cast<double>() - low).cast<int>();
      this->leaf_layout_[offset.dot(this->getDivisionMultiplier())] = static_cast<int>(i);
    }
  }
};

}  // namespace voxreg
