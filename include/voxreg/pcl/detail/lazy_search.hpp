#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include <pcl/common/transforms.h>
#include <pcl/kdtree/kdtree_flann.h>
#include <pcl/point_types.h>
#include <pcl/search/kdtree.h>

#include <voxreg/pcl/detail/workspace.hpp>

namespace voxreg::detail {

/// The search object for the target cloud. It builds nothing until it is queried.
///
/// PCL's `getFitnessScore` is not virtual, and queries the nearest neighbour of each transformed
/// source point in turn. This class predicts those queries and answers them from one batch on the
/// backend. A query that differs from the predicted one builds a kd-tree on the CPU instead. As
/// with PCL's tree, several threads may query at once.
template <typename PointT, typename Real>
class LazySearch : public pcl::search::KdTree<PointT> {
  using Base = pcl::search::KdTree<PointT>;
  using CloudConstPtr = typename Base::PointCloudConstPtr;
  using Matrix4 = Eigen::Matrix<Real, 4, 4>;
  using XyzCloud = pcl::PointCloud<pcl::PointXYZ>;
  /// The return type of `setInputCloud`: `void` up to PCL 1.13, then `bool`.
  using SetResult = decltype(std::declval<Base&>().setInputCloud(CloudConstPtr()));

 public:
  explicit LazySearch(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  /// Call when the workspace has captured `target`.
  void follow_target(const CloudConstPtr& target) {
    this->input_ = target;
    this->indices_.reset();
    on_other_cloud_ = false;
    flann_.reset();
    flann_ready_ = false;
    foreseen_ = answered_ = false;
  }

  /// Call when the pose or the source has changed.
  void follow_pose(const Matrix4& T_target_source) {
    pose_ = T_target_source;
    foreseen_ = answered_ = false;
  }

  /// For any cloud other than the target, this falls back to PCL's own tree.
  SetResult setInputCloud(const CloudConstPtr& cloud,
                          const pcl::IndicesConstPtr& indices = pcl::IndicesConstPtr()) override {
    if (cloud && !indices && workspace_->target().equals(cloud->points)) {
      follow_target(cloud);
      return static_cast<SetResult>(true);
    }
    on_other_cloud_ = true;
    return Base::setInputCloud(cloud, indices);
  }

  using Base::nearestKSearch;
  using Base::radiusSearch;

  /// With no neighbour it returns 0, but still writes one entry at infinite distance, because
  /// `getFitnessScore` and many programs read that entry without checking the count.
  int nearestKSearch(const PointT& point, int k, pcl::Indices& indices,
                     std::vector<float>& squared_distances) const override {
    const pcl::PointXYZ query(point.x, point.y, point.z);
    int found = 0;
    if (k > 0 && is_finite(query)) {
      if (on_other_cloud_) return Base::nearestKSearch(point, k, indices, squared_distances);
      const std::size_t place = k == 1 ? place_in_batch(query) : kNowhere;
      if (place != kNowhere) {
        indices.resize(1);
        squared_distances.resize(1);
        indices[0] = batch_.indices[place];
        squared_distances[0] = batch_.squared_distances[place];
        found = indices[0] >= 0 ? 1 : 0;
      } else if (const auto* tree = flann()) {
        // Fill the outputs first: FLANN does not write an entry whose distance overflows.
        const std::size_t most = std::min<std::size_t>(k, workspace_->target().size());
        indices.assign(most, 0);
        squared_distances.assign(most, kInfinity);
        found = tree->nearestKSearch(query, k, indices, squared_distances);
      }
    }
    if (found == 0) {
      indices.assign(1, 0);
      squared_distances.assign(1, kInfinity);
    }
    return found;
  }

  int radiusSearch(const PointT& point, double radius, pcl::Indices& indices,
                   std::vector<float>& squared_distances, unsigned int most = 0) const override {
    const pcl::PointXYZ query(point.x, point.y, point.z);
    if (is_finite(query)) {
      if (on_other_cloud_) {
        return Base::radiusSearch(point, radius, indices, squared_distances, most);
      }
      if (const auto* tree = flann()) {
        return tree->radiusSearch(query, radius, indices, squared_distances, most);
      }
    }
    indices.clear();
    squared_distances.clear();
    return 0;
  }

  [[nodiscard]] bool has_cpu_tree() const { return flann_ready_ || on_other_cloud_; }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

  static bool is_finite(const pcl::PointXYZ& p) {
    return std::isfinite(p.x) && std::isfinite(p.y) && std::isfinite(p.z);
  }

  static void fill(XyzCloud& cloud, const CapturedCloud& from) {
    cloud.resize(from.size());
    for (std::size_t i = 0; i < from.size(); ++i) {
      const float* xyz = from.point(i);
      cloud[i] = pcl::PointXYZ(xyz[0], xyz[1], xyz[2]);
    }
  }

  /// Like `std::call_once`, but its flag can be reset.
  template <typename Make>
  void once(std::atomic<bool>& done, const Make& make) const {
    if (done.load(std::memory_order_acquire)) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (done.load(std::memory_order_relaxed)) return;
    make();
    done.store(true, std::memory_order_release);
  }

  void foresee() const {
    fill(moved_, workspace_->source());
    // Use PCL's own transform, so that the points are rounded exactly as the queries are.
    pcl::transformPointCloud(moved_, moved_, pose_);
    const auto unusable = [](const pcl::PointXYZ& p) { return !is_finite(p); };
    moved_.erase(std::remove_if(moved_.begin(), moved_.end(), unusable), moved_.end());
    next_.store(0, std::memory_order_relaxed);
  }

  std::size_t place_in_batch(const pcl::PointXYZ& query) const {
    once(foreseen_, [this] { foresee(); });
    const auto is_at = [&](std::size_t i) {
      return i < moved_.size() && moved_[i].x == query.x && moved_[i].y == query.y &&
             moved_[i].z == query.z;
    };
    std::size_t place = next_.load(std::memory_order_relaxed);
    if (!is_at(place)) place = 0;
    if (!is_at(place)) return kNowhere;
    next_.store(place + 1, std::memory_order_relaxed);
    once(answered_, [this] {
      constexpr std::size_t kFloats = sizeof(pcl::PointXYZ) / sizeof(float);
      batch_ = workspace_->nearest_in_target(view(&moved_[0].x, moved_.size(), kFloats));
    });
    return place;
  }

  /// Returns the CPU kd-tree, built on first use, or null if the target has no finite point.
  const pcl::KdTreeFLANN<pcl::PointXYZ>* flann() const {
    once(flann_ready_, [this] {
      const XyzCloud::Ptr points(new XyzCloud);
      fill(*points, workspace_->target());
      points->is_dense = false;
      if (std::none_of(points->begin(), points->end(), is_finite)) return;
      flann_ = std::make_unique<pcl::KdTreeFLANN<pcl::PointXYZ>>();
      flann_->setInputCloud(points);
    });
    return flann_.get();
  }

  std::shared_ptr<Workspace> workspace_;
  Matrix4 pose_ = Matrix4::Identity();
  bool on_other_cloud_ = false;

  mutable std::mutex mutex_;
  mutable std::atomic<bool> foreseen_{false};
  mutable XyzCloud moved_;
  mutable std::atomic<std::size_t> next_{0};  ///< A hint: the next query's index in `moved_`.
  mutable std::atomic<bool> answered_{false};
  mutable NearestPoints batch_;
  mutable std::atomic<bool> flann_ready_{false};
  mutable std::unique_ptr<pcl::KdTreeFLANN<pcl::PointXYZ>> flann_;
};

}  // namespace voxreg::detail
