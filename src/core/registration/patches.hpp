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

/// A cell's point count and its moments up to the third, as twenty 32-bit integers in ten words.
/// Offsets have 7 bits, so the first and second moments of `kMaxPoints` points cannot overflow.
struct PatchSums {
  static constexpr uint32_t kMaxPoints = 1U << 18U;
  static constexpr uint32_t kMaxCubedPoints = 1U << 11U;  ///< The same for the third moments.
  static constexpr int kWords = 10;
  static constexpr double kSteps = 127;

  uint64_t words[kWords];

  /// `offset` is from the cell's centre, in cells.
  VOXREG_HD void add(Vec3d offset) {
    const Vec3<uint64_t> u =
        ((inside_cell(offset) + all(0.5)) * kSteps + all(0.5)).as<uint32_t>().as<uint64_t>();
    const uint64_t xx_xy = u.x * (u.x | u.y << 32U);
    const uint64_t yy_zz = u.y * u.y | u.z * u.z << 32U;
    words[0] += 1 | u.x << 32U;
    words[1] += u.y | u.z << 32U;
    words[2] += xx_xy;
    words[3] += u.z * (u.x | u.y << 32U);
    words[4] += yy_zz;
    words[5] += u.x * xx_xy;
    words[6] += u.z * xx_xy;
    words[7] += u.x * yy_zz;
    words[8] += u.y * yy_zz;
    words[9] += u.z * yy_zz;
  }

  [[nodiscard]] VOXREG_HD uint32_t operator[](uint32_t i) const {
    return static_cast<uint32_t>(words[i / 2] >> (i % 2 * 32));
  }

  [[nodiscard]] VOXREG_HD uint32_t count() const { return (*this)[0]; }

  /// In steps from the cell's corner.
  [[nodiscard]] VOXREG_HD Vec3d mean() const {
    return Vec3<uint32_t>{(*this)[1], (*this)[2], (*this)[3]}.as<double>() * (1.0 / count());
  }

  /// In square cells.
  [[nodiscard]] VOXREG_HD Sym3 covariance() const {
    const Vec3d m = mean();
    const auto entry = [&, share = 1.0 / count()](uint32_t which, double centring) {
      return static_cast<float>(((*this)[which] * share - centring) * (1 / (kSteps * kSteps)));
    };
    return {entry(4, m.x * m.x), entry(5, m.x * m.y), entry(6, m.x * m.z),
            entry(8, m.y * m.y), entry(7, m.y * m.z), entry(9, m.z * m.z)};
  }

  /// |E (a + ib)^3|^2, where a and b are a point's offsets from the mean along the perpendicular
  /// axes `u` and `v`, each divided by its standard deviation in cells. It is 0 for a filled
  /// rectangle and for equal parallel lines, and about 6 for points along an L.
  [[nodiscard]] VOXREG_HD float threefold_moment(Vec3f u, Vec3f v) const {
    const PatchSums& s = *this;
    const auto cubed = [&, m = mean(), share = 1.0 / count()](Vec3f axis, double variance) {
      const Vec3d a = axis.as<double>() * (1 / kSteps);
      const double raw = a.x * a.x * (a.x * s[10] + 3 * (a.y * s[11] + a.z * s[12])) +
                         a.y * a.y * (a.y * s[16] + 3 * (a.x * s[14] + a.z * s[18])) +
                         a.z * a.z * (a.z * s[19] + 3 * (a.x * s[15] + a.y * s[17])) +
                         6 * a.x * a.y * a.z * s[13];
      const double centre = dot(a, m);
      return static_cast<float>(raw * share - centre * (3 * variance + centre * centre));
    };
    const float plus = cubed(u + v, 2);
    const float minus = cubed(u - v, 2);
    const float real = 2 * cubed(u, 1) - (plus + minus) / 2;
    const float imaginary = (plus - minus) / 2 - 2 * cubed(v, 1);
    return real * real + imaginary * imaginary;
  }
};

/// Lengths are in cells.
struct Patch {
  float weight;  ///< From 0 to 1: how well the points define a normal.
  /// From 0 to 1: how surely the points cover a surface. One scan line that bends around a corner
  /// also lies in a plane, but that plane is not in the scene, and moves with the sensor.
  float solidity;
  Vec3f mean;
  Vec3f normal;
  float thickness;  ///< The standard deviation along the normal.
  bool is_line;     ///< A piece of a 2D scan, whose normal lies in the scan's plane.
};

/// A stream compaction that lists the patches. The host need not count the cells or the patches:
/// a cell's sums are stored at the index of its leader, and the list's unused end has no weight.
struct Patches {
  static constexpr uint32_t kMinPoints = 4;

  CellGroups groups;
  PatchSums* sums;
  Patch* list;  ///< One entry for each `kMinPoints` points.
  bool is_2d;   ///< Whether all the points lie in one plane, which is then level.

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const {
    return groups.classify(i) == kKept && sums[i].count() >= kMinPoints ? kKept : kSkipped;
  }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const { list[rank] = at(i); }

  /// The patch that point `i` leads. Its weight is 0 if its points give no normal.
  [[nodiscard]] VOXREG_HD Patch at(uint32_t i) const {
    constexpr float kNarrowest = 0.03F;  // One scan line fits any plane through it.
    constexpr float kThickest = 0.22F;   // Points that fill their cell have 0.29.
    constexpr float kWidestLine = 0.15F;
    constexpr float kStub = 0.1F;  // So short a line may be only noise.
    const PatchSums sum = sums[i];
    const SymmetricEigen axes = ascending(decompose(sum.covariance()));
    const bool is_line = is_2d && axes.values.y < kWidestLine * kWidestLine;
    const float across = larger(is_line ? axes.values.y : axes.values.x, 0.0F);
    const float along = is_line ? axes.values.z : axes.values.y;
    const float weight = ramp(static_cast<float>(sum.count() - 3) / 3) *
                         ramp(along / (kNarrowest * kNarrowest) - 0.5F) *
                         ramp(1.5F - across / (kThickest * kThickest));
    if (!(weight > 0)) return {};
    const float bend = is_line || sum.count() > PatchSums::kMaxCubedPoints
                           ? 0.0F
                           : sum.threefold_moment(axes.vectors.z * inverse_root(axes.values.z),
                                                  axes.vectors.y * inverse_root(axes.values.y));
    const Vec3d centre = groups.grid.centre(groups.key(i)) * groups.grid.inverse_resolution;
    return {weight,
            is_line ? ramp(std::sqrt(along) / kStub - 1) : ramp((4.0F - bend) / 1.6F),
            (centre + sum.mean() * (1.0 / PatchSums::kSteps) - all(0.5)).as<float>(),
            is_line ? cross(axes.vectors.z, Vec3f{0, 0, 1}) : axes.vectors.x,
            std::sqrt(across),
            is_line};
  }
};

/// The first step: assigns each point to its cell, and clears the leaders' sums and the list.
struct GroupPatches {
  Patches patches;

  VOXREG_HD void operator()(uint32_t i) const {
    if (patches.groups(i)) patches.sums[i] = {};
    if (i < patches.groups.input.size / Patches::kMinPoints) patches.list[i] = {};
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
    for (int word = 0; word < PatchSums::kWords; ++word)
      atomic_add(total.words + word, sum.words[word]);
  }
};

}  // namespace voxreg::core
