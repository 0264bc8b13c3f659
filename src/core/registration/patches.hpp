#pragma once

// Divides the source into surface patches, one for each occupied cell of a grid. Support is counted
// in patches, so that densely sampled surfaces do not outvote the others.

#include "core/cloud/cell_groups.hpp"
#include "core/math/symmetric_eigen.hpp"

namespace voxreg::core {

/// `value`, clamped to the range from 0 to 1. Soft limits keep support continuous.
VOXREG_HD float ramp(float value) {
  return smaller(larger(value, 0.0F), 1.0F);
}

/// A cell's point count and first and second moments, as ten 32-bit integers in five words. Offsets
/// have 7 bits, so no sum over `kMaxPoints` points can overflow.
struct PatchSums {
  static constexpr uint32_t kMaxPoints = 1U << 18U;
  static constexpr double kSteps = 127;

  uint64_t words[5];

  /// `offset` is from the cell's centre, in cells.
  VOXREG_HD void add(Vec3d offset) {
    const Vec3<uint64_t> u =
        ((inside_cell(offset) + all(0.5)) * kSteps + all(0.5)).as<uint32_t>().as<uint64_t>();
    words[0] += 1 | u.x << 32U;
    words[1] += u.y | u.z << 32U;
    words[2] += u.x * u.x | u.x * u.y << 32U;
    words[3] += u.x * u.z | u.y * u.y << 32U;
    words[4] += u.y * u.z | u.z * u.z << 32U;
  }

  [[nodiscard]] VOXREG_HD uint32_t operator[](uint32_t i) const {
    return static_cast<uint32_t>(words[i / 2] >> (i % 2 * 32));
  }
};

/// Lengths are in cells.
struct Patch {
  float weight;  ///< From 0 to 1: how well the points define a normal.
  Vec3f mean;
  Vec3f normal;
  float thickness;  ///< The standard deviation along the normal.
  bool is_line;     ///< A piece of a 2D scan, whose normal lies in the scan's plane.
};

/// Each cell's sums are stored at the index of its leader, so the host need not count the cells.
struct Patches {
  CellGroups groups;
  PatchSums* sums;
  bool is_2d;          ///< Whether all the points lie in one plane.
  Vec3f plane_normal;  ///< That plane's.

  /// The patch that point `i` leads. Its weight is 0 if there is none.
  [[nodiscard]] VOXREG_HD Patch at(uint32_t i) const {
    constexpr float kNarrowest = 0.03F;  // One scan line fits any plane through it.
    constexpr float kThickest = 0.22F;   // Points that fill their cell have 0.29.
    constexpr float kWidestLine = 0.15F;
    const PatchSums sum = sums[i];
    if (sum[0] < 4) return {};
    const double share = 1.0 / sum[0];
    const Vec3d mean = Vec3<uint32_t>{sum[1], sum[2], sum[3]}.as<double>() * share;
    const auto entry = [&](uint32_t which, double centring) {
      constexpr double kUnit = 1.0 / (PatchSums::kSteps * PatchSums::kSteps);
      return static_cast<float>((sum[which] * share - centring) * kUnit);
    };
    const SymmetricEigen axes = ascending(decompose(
        {entry(4, mean.x * mean.x), entry(5, mean.x * mean.y), entry(6, mean.x * mean.z),
         entry(7, mean.y * mean.y), entry(8, mean.y * mean.z), entry(9, mean.z * mean.z)}));
    const bool is_line = is_2d && axes.values.y < kWidestLine * kWidestLine;
    const float across = larger(is_line ? axes.values.y : axes.values.x, 0.0F);
    const float along = is_line ? axes.values.z : axes.values.y;
    const Vec3d centre = groups.grid.centre(groups.key(i)) * groups.grid.inverse_resolution;
    return {
        ramp(static_cast<float>(sum[0] - 3) / 3) * ramp(along / (kNarrowest * kNarrowest) - 0.5F) *
            ramp(1.5F - across / (kThickest * kThickest)),
        (centre + mean * (1.0 / PatchSums::kSteps) - all(0.5)).as<float>(),
        is_line ? cross(axes.vectors.z, plane_normal) : axes.vectors.x, std::sqrt(across), is_line};
  }
};

/// The first step: assigns each point to its cell, and clears the sums.
struct GroupPatches {
  Patches patches;

  VOXREG_HD void operator()(uint32_t i) const {
    patches.groups(i);
    patches.sums[i] = {};
  }
};

struct SumPatches {
  Patches patches;
  uint32_t batch_size;

  VOXREG_HD void operator()(uint32_t batch) const {
    patches.groups.for_each_run<PatchSums>(batch, batch_size, *this);
  }

  VOXREG_HD void add(PatchSums& sum, uint32_t i) const {
    const CellGroups& groups = patches.groups;
    sum.add(groups.grid.offset_in(groups.key(i), groups.input.position(i)));
  }

  VOXREG_HD void flush(const PatchSums& sum, uint32_t i) const {
    PatchSums& total = patches.sums[patches.groups.leader(i)];
    VOXREG_UNROLL
    for (int word = 0; word < 5; ++word) atomic_add(total.words + word, sum.words[word]);
  }
};

}  // namespace voxreg::core
