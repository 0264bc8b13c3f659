#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <pcl/PointIndices.h>
#include <pcl/search/search.h>

#include <voxreg/pcl/detail/cloud_operation.hpp>

namespace voxreg {

/// Replaces `pcl::EuclideanClusterExtraction`. It does not derive from that class, whose `extract`
/// is not virtual and would run PCL's search through a base pointer.
template <typename PointT>
class EuclideanClusterExtraction : public detail::CloudOperation<pcl::PCLBase<PointT>> {
 public:
  using Ptr = pcl::shared_ptr<EuclideanClusterExtraction>;
  using ConstPtr = pcl::shared_ptr<const EuclideanClusterExtraction>;
  using KdTree = pcl::search::Search<PointT>;
  using KdTreePtr = typename KdTree::Ptr;

  /// Has no effect, and the tree is not given the cloud: the backend searches.
  void setSearchMethod(const KdTreePtr& tree) { tree_ = tree; }
  [[nodiscard]] KdTreePtr getSearchMethod() const { return tree_; }

  /// Points nearer than this many metres, strictly, are in one cluster. It must be set.
  void setClusterTolerance(double tolerance) { tolerance_ = tolerance; }
  [[nodiscard]] double getClusterTolerance() const { return tolerance_; }

  void setMinClusterSize(std::uint32_t points) { min_size_ = points; }
  [[nodiscard]] std::uint32_t getMinClusterSize() const { return min_size_; }
  void setMaxClusterSize(std::uint32_t points) { max_size_ = points; }
  [[nodiscard]] std::uint32_t getMaxClusterSize() const { return max_size_; }

  /// Largest first, and of two alike the one with the lowest index; each has ascending indices. As
  /// in PCL, clusters already in the vector stay among them, unless there is no input point.
  void extract(std::vector<pcl::PointIndices>& clusters) {
    if (!this->initCompute() || this->input_->empty() || this->indices_->empty()) {
      clusters.clear();
      return;
    }
    const Clusters found = label();
    const std::size_t first = clusters.size();
    clusters.resize(first + found.sizes.size());
    for (std::size_t i = 0; i < found.sizes.size(); ++i) {
      clusters[first + i].header = this->input_->header;
      clusters[first + i].indices.reserve(found.sizes[i]);
    }
    for (std::size_t i = 0; i < found.labels.size(); ++i) {
      if (found.labels[i] < 0) continue;
      clusters[first + found.labels[i]].indices.push_back(static_cast<pcl::Indices::value_type>(i));
    }
    if (first == 0) return;
    std::stable_sort(clusters.begin(), clusters.end(), [](const auto& a, const auto& b) {
      return a.indices.size() > b.indices.size();
    });
  }

 private:
  [[nodiscard]] Clusters label() const {
    detail::Selection selection = this->selection();
    if (selection) {  // A point counts once towards its cluster's size.
      std::sort(selection->begin(), selection->end());
      selection->erase(std::unique(selection->begin(), selection->end()), selection->end());
    }
    ClusterOptions options;
    options.tolerance = static_cast<float>(tolerance_);  // As PCL rounds it.
    options.min_size = std::max<std::size_t>(min_size_, 1);
    options.max_size = max_size_;
    return this->context().cluster(detail::view_of(*this->input_, selection), options);
  }

  KdTreePtr tree_;
  double tolerance_ = 0.0;
  std::uint32_t min_size_ = 1;
  std::uint32_t max_size_ = std::numeric_limits<std::uint32_t>::max();
};

}  // namespace voxreg
