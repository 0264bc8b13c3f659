#include "cli/merged_cloud.hpp"

#include <voxreg/detail/sizes.hpp>

#include "io/cloud_encoder.hpp"

namespace voxreg::cli {

void MergedCloud::add(const PreparedCloud& scan, const Pose& T_map_scan) {
  constexpr std::size_t kPointsBetweenThinnings = 8'000'000;
  append(scan, T_map_scan);
  if (points_.size() > 2 * thinned_ + kPointsBetweenThinnings) thin();
}

void MergedCloud::append(const PreparedCloud& cloud, const Pose& T_map_cloud) {
  for (const Eigen::Vector3d& point : context_.points(cloud))
    points_.push_back(T_map_cloud * point);
  const std::vector<float> intensities = context_.attributes(cloud);
  intensities_.insert(intensities_.end(), intensities.begin(), intensities.end());
}

void MergedCloud::thin() {
  if (cell_ == 0 || points_.empty()) return;
  PointView all = view(points_);
  all.attributes = intensities_.data();
  all.attribute_count = 1;
  CloudOptions options = detail::every_point();
  options.downsample = cell_;
  const PreparedCloud cloud = context_.prepare(all, options);
  out_of_range_ += cloud.counts().out_of_range;
  points_.clear();
  intensities_.clear();
  append(cloud, Pose::Identity());
  thinned_ = points_.size();
}

io::CloudFile MergedCloud::finish() {
  thin();
  std::vector<double> values;
  values.reserve(4 * points_.size());
  for (std::size_t i = 0; i < points_.size(); ++i)
    values.insert(values.end(), {points_[i].x(), points_[i].y(), points_[i].z(), intensities_[i]});
  points_ = {};
  return io::narrowed(std::move(values));
}

}  // namespace voxreg::cli
