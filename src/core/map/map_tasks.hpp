#pragma once

// The element-wise steps from a prepared cloud to a voxel map.

#include "core/map/voxel.hpp"

namespace voxreg::core {

/// A view of per-voxel sums, looked up by cell. They belong to a whole map, a tile or a scan.
struct VoxelTableView {
  HashTable table;  ///< Maps a cell to its index in `keys` and `sums`.
  Key* keys;
  VoxelSums* sums;
  uint32_t size;

  /// Inserts the new cell `key` at index `voxel`. Several threads may insert at once.
  VOXREG_HD void enter(uint32_t voxel, Key key, const VoxelSums& contents) const {
    keys[voxel] = key;
    sums[voxel] = contents;
    const uint32_t slot = table.claim(key);
    if (slot != kNone) table.values[slot] = voxel;
  }
};

/// A stream compaction that gives each occupied cell a voxel index and zeroed sums.
struct CreateVoxels {
  CellGroups groups;
  VoxelTableView voxels;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const { return groups.classify(i); }
  VOXREG_HD void emit(uint32_t i, uint32_t voxel) const { voxels.enter(voxel, groups.key(i), {}); }
};

struct SumVoxels {
  CellGroups groups;
  const Sym3* covariances;  ///< Null for `VoxelContent::Scatter`.
  Mat3f rotation;           ///< Rotates the covariances into the map's frame.
  VoxelModel model;
  VoxelTableView voxels;
  uint32_t batch_size;

  VOXREG_HD void operator()(uint32_t batch) const {
    groups.for_each_run<VoxelSums>(batch, batch_size, *this);
  }

  VOXREG_HD void add(VoxelSums& sum, uint32_t i) const {
    model.add(sum, groups.grid.offset_in(groups.key(i), groups.input.position(i)),
              covariances != nullptr ? rotated(covariances[i], rotation) : Sym3{});
  }

  VOXREG_HD void flush(const VoxelSums& sum, uint32_t i) const {
    const uint32_t voxel = voxels.table.find(groups.key(i));
    if (voxel >= voxels.size) return;
    VoxelSums& total = voxels.sums[voxel];
    atomic_add(&total.count, sum.count);
    VOXREG_UNROLL
    for (int term = 0; term < VoxelSums::kTerms; ++term) {
      atomic_add(&total.terms[term].low, sum.terms[term].low);
      if (sum.terms[term].high != 0) atomic_add(&total.terms[term].high, sum.terms[term].high);
    }
  }
};

struct DeriveGaussians {
  VoxelModel model;
  const VoxelSums* sums;
  Gaussian* gaussians;

  VOXREG_HD void operator()(uint32_t voxel) const {
    gaussians[voxel] = model.gaussian(sums[voxel]);
  }
};

/// Turns each source voxel into a point with a covariance, for voxel-to-voxel registration.
struct VoxelsAsPoints {
  Grid grid;
  const Key* keys;
  const Gaussian* gaussians;
  Vec3d origin;
  Point* points;
  Sym3* covariances;  ///< May be null.

  VOXREG_HD void operator()(uint32_t voxel) const {
    const Gaussian& gaussian = gaussians[voxel];
    const Vec3d mean = grid.centre(keys[voxel]) + gaussian.mean.as<double>();
    points[voxel] = {(mean - origin).as<float>(), gaussian.count};
    if (covariances != nullptr) covariances[voxel] = gaussian.covariance;
  }
};

/// Counts the voxels that can be matched. Only `classify` is used.
struct UsableVoxels {
  const Gaussian* gaussians;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t voxel) const {
    return gaussians[voxel].weight > 0 ? kKept : kSkipped;
  }

  VOXREG_HD void emit(uint32_t /*voxel*/, uint32_t /*rank*/) const {}
};

}  // namespace voxreg::core
