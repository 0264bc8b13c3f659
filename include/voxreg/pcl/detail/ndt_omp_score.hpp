#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <voxreg/options.hpp>
#include <voxreg/voxel_map.hpp>

namespace voxreg::detail {

/// One point's term of ndt_omp's `calculateScore`: the mean of -d1 exp(-d2 m / 2) - d3 over the
/// voxels around it. The solver's sums have no mean per point, so this reads downloaded voxels.
class NdtOmpScore {
 public:
  /// `voxels` are sorted by cell, and must outlive this object.
  NdtOmpScore(const std::vector<Voxel>& voxels, const Options& options, bool with_own_voxel)
      : voxels_(voxels),
        resolution_(options.map.resolution),
        phase_(options.map.phase),
        neighbors_(options.solver.neighbors),
        with_own_voxel_(with_own_voxel) {
    const double ratio = options.solver.outlier_ratio;
    const double uniform = ratio / std::pow(resolution_, 3);
    const double peak = 10 * (1 - ratio) / uniform;
    d1_ = -std::log1p(peak);
    d2_ = -2 * std::log(std::log1p(peak * std::exp(-0.5)) / -d1_);
    d3_ = -std::log(uniform);
  }

  [[nodiscard]] double operator()(const Eigen::Vector3d& point) const {
    const Eigen::Array3d cell = (point.array() / resolution_ - phase_).floor();
    if (!(cell.abs() < 1e18).all()) return 0.0;
    double sum = 0.0;
    int count = 0;
    for (int i = 0; i < 27; ++i) {
      const Cell offset(i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1);
      if (!is_searched(offset.cwiseAbs().sum())) continue;
      const Voxel* voxel = find(cell.matrix().cast<std::int64_t>() + offset);
      if (voxel == nullptr) continue;
      const Eigen::Vector3d away = point - voxel->mean;
      if (neighbors_ == Neighbors::Radius && away.norm() > resolution_) continue;
      // A voxel holds its scatter over n - 1, and ndt_omp's holds it times (n - 1) / n^2.
      const auto n = static_cast<double>(voxel->points);
      const Eigen::Matrix3d covariance = voxel->covariance * std::pow((n - 1) / n, 2);
      sum += -d1_ * std::exp(-d2_ * away.dot(covariance.inverse() * away) / 2) - d3_;
      ++count;
    }
    return count > 0 ? sum / count : 0.0;
  }

 private:
  using Cell = Eigen::Matrix<std::int64_t, 3, 1>;

  /// `steps` is the number of axes along which a cell differs from the point's own.
  [[nodiscard]] bool is_searched(std::int64_t steps) const {
    if (steps == 0) return with_own_voxel_;
    return neighbors_ != Neighbors::Direct1 && (neighbors_ != Neighbors::Direct7 || steps == 1);
  }

  [[nodiscard]] const Voxel* find(const Cell& cell) const {
    const auto is_before = [](const Voxel& voxel, const Cell& other) {
      return std::lexicographical_compare(voxel.cell.data(), voxel.cell.data() + 3, other.data(),
                                          other.data() + 3);
    };
    const auto found = std::lower_bound(voxels_.begin(), voxels_.end(), cell, is_before);
    return found != voxels_.end() && found->cell == cell && found->usable ? &*found : nullptr;
  }

  const std::vector<Voxel>& voxels_;
  double resolution_;
  double phase_;
  Neighbors neighbors_;
  bool with_own_voxel_;
  double d1_;
  double d2_;
  double d3_;
};

}  // namespace voxreg::detail
