#pragma once

#include <vector>

#include <voxreg/context.hpp>
#include <voxreg/io.hpp>

namespace voxreg::cli {

/// Many scans as one cloud, thinned as it grows so that its memory follows the size of the site.
class MergedCloud {
 public:
  /// It keeps one point in each cell of edge `cell`, or with 0 every point.
  MergedCloud(Context& context, double cell) : context_(context), cell_(cell) {}

  /// The scan's one attribute is its intensity.
  void add(const PreparedCloud& scan, const Pose& T_map_scan);
  /// Hands over the points.
  io::CloudFile finish();

  /// The points that thinning had to leave out as too far from the rest.
  [[nodiscard]] std::size_t out_of_range() const { return out_of_range_; }

 private:
  void append(const PreparedCloud& cloud, const Pose& T_map_cloud);
  void thin();

  Context& context_;
  double cell_;
  std::vector<Eigen::Vector3d> points_;
  std::vector<float> intensities_;
  std::size_t thinned_ = 0;  ///< The number of points after the last thinning.
  std::size_t out_of_range_ = 0;
};

}  // namespace voxreg::cli
