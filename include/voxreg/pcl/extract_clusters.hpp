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

/// Replaces `pcl::EuclideanClusterExtraction`. It does not derive from that class, because PCL's
/// `extract` is not virtual, so a call through a base pointer would run PCL's implementation.
template <typename PointT>
class EuclideanClusterExtraction : public detail::CloudOperation<pcl::PCLBase<PointT>> {
 public:
  using Ptr = pcl::shared_ptr<EuclideanClusterExtraction>;
  using ConstPtr = pcl::shared_ptr<const EuclideanClusterExtraction>;
  using KdTree = pcl::search::Search<PointT>;
  using KdTreePtr = typename KdTree::Ptr;

  /// Has no effect, because the backend does the search. The tree is never given the cloud.
  void setSearchMethod(const KdTreePtr& tree) { tree_ = tree; }
  [[nodiscard]] KdTreePtr getSearchMethod() const { return tree_; }

  /// Points strictly nearer than this many metres share a cluster. It must be set before `extract`.
  void setClusterTolerance(double tolerance) { tolerance_ = tolerance; }
  [[nodiscard]] double getClusterTolerance() const { return tolerance_; }

  void setMinClusterSize(std::uint32_t points) { min_size_ = points; }
  [[nodiscard]] std::uint32_t getMinClusterSize() const { return min_size_; }
  void setMaxClusterSize(std::uint32_t points) { max_size_ = points; }
  [[nodiscard]] std::uint32_t getMaxClusterSize() const { return max_size_; }

  /// Extracts the clusters, largest first, with ties going to the lowest point index. Each lists
  /// its indices in ascending order. As in PCL, existing entries of `clusters` are kept and sorted
  /// in with the new ones, unless the input is empty.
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
    options.tolerance = static_cast<float>(tolerance_);  // PCL rounds it to a float too.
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
