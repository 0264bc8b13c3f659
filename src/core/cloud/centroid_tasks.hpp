#pragma once

// The steps of downsampling. All sums are integers, so results do not depend on summation order.

#include "core/cloud/cell_groups.hpp"

namespace voxreg::core {

struct CentroidSum {
  int64_t count;
  Vec3<int64_t> offsets;
};

/// The fixed-point sum of one attribute over one cell. Attributes have no known range, so a first
/// pass finds the largest magnitude, and a second sums in steps of about 2^-32 times that.
struct AttributeSum {
  uint32_t inverted_peak;  ///< The largest magnitude's bits, inverted for `atomic_min`.
  int64_t steps;

  [[nodiscard]] VOXREG_HD static uint32_t magnitude_bits(float value) {
    return bit_cast<uint32_t>(value) & 0x7FFFFFFFU;
  }
  [[nodiscard]] VOXREG_HD uint32_t exponent() const { return ~inverted_peak >> 23U; }
  [[nodiscard]] VOXREG_HD bool is_finite() const { return exponent() < 255; }
  [[nodiscard]] VOXREG_HD double steps_per_unit() const {
    return bit_cast<double>(uint64_t{1023 + 32 + 126 - exponent()} << 52U);
  }
};

/// A stream compaction that gives each occupied cell an output index and zeroed sums.
struct Centroids {
  CellGroups groups;
  uint32_t* rank_of;             ///< Per point: the cell's output index. Set for leaders only.
  CentroidSum* sums;             ///< Per cell.
  AttributeSum* attribute_sums;  ///< Per cell and attribute.
  Point* points;                 ///< Per cell.
  double steps_per_edge;         ///< Fixed-point scale of offsets: the finest that cannot overflow.

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const { return groups.classify(i); }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    rank_of[i] = rank;
    sums[rank] = {};
    points[rank] = {{}, i};
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      attribute_sums[entry(rank, which)] = {kNone, 0};
    }
  }

  [[nodiscard]] VOXREG_HD uint32_t cell_of(uint32_t i) const { return rank_of[groups.leader(i)]; }
  [[nodiscard]] VOXREG_HD std::size_t entry(uint32_t cell, uint32_t which) const {
    return std::size_t{cell} * groups.input.attribute_count + which;
  }
};

/// Sums the positions in each cell, and finds each attribute's largest magnitude.
struct SumCentroids {
  Centroids cells;
  uint32_t batch_size;

  VOXREG_HD void operator()(uint32_t batch) const {
    cells.groups.for_each_run<CentroidSum>(batch, batch_size, *this);
  }

  VOXREG_HD void add(CentroidSum& sum, uint32_t i) const {
    const CellGroups& groups = cells.groups;
    const Scaling exactly{groups.scaling.scale, false};
    const Vec3d offset = groups.grid.offset_in(groups.key(i), exactly(groups.input.position(i)));
    sum = {sum.count + 1, sum.offsets + (inside_cell(offset) * cells.steps_per_edge).as<int64_t>()};
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      atomic_min(&cells.attribute_sums[cells.entry(cells.cell_of(i), which)].inverted_peak,
                 ~AttributeSum::magnitude_bits(groups.input.attribute(i, which)));
    }
  }

  VOXREG_HD void flush(const CentroidSum& sum, uint32_t i) const {
    CentroidSum& total = cells.sums[cells.cell_of(i)];
    atomic_add(&total.count, sum.count);
    atomic_add(&total.offsets.x, sum.offsets.x);
    atomic_add(&total.offsets.y, sum.offsets.y);
    atomic_add(&total.offsets.z, sum.offsets.z);
  }
};

struct SumAttributes {
  Centroids cells;

  VOXREG_HD void operator()(uint32_t i) const {
    const PointInput& input = cells.groups.input;
    if (!cells.groups.has_cell(i)) return;
    for (uint32_t which = 0; which < input.attribute_count; ++which) {
      AttributeSum& sum = cells.attribute_sums[cells.entry(cells.cell_of(i), which)];
      if (!sum.is_finite()) continue;
      atomic_add(&sum.steps,
                 static_cast<int64_t>(input.attribute(i, which) * sum.steps_per_unit()));
    }
  }
};

struct FinishCentroids {
  Centroids cells;
  Vec3d origin;
  const Point* tagged;  ///< The input points if they are a cloud's, to copy tags from; else null.
  float* attributes;
  int64_t min_points;
  float* lacking;  ///< Optional output per cell: 1 if it has under `min_points` points, else 0.

  VOXREG_HD void operator()(uint32_t rank) const {
    const CellGroups& groups = cells.groups;
    const uint32_t leader = cells.points[rank].tag;
    const CentroidSum sum = cells.sums[rank];
    const auto count = static_cast<double>(sum.count);
    const Vec3d scaled = groups.grid.centre(groups.key(leader)) +
                         sum.offsets.as<double>() * (1.0 / (count * cells.steps_per_edge));
    const Vec3d scale = groups.scaling.scale;
    const Vec3d centroid{scaled.x / scale.x, scaled.y / scale.y, scaled.z / scale.z};
    cells.points[rank] = {(centroid - origin).as<float>(), tagged != nullptr
                                                               ? tagged[leader].tag
                                                               : groups.input.input_index(leader)};
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      const AttributeSum total = cells.attribute_sums[cells.entry(rank, which)];
      const double mean = static_cast<double>(total.steps) / (count * total.steps_per_unit());
      attributes[cells.entry(rank, which)] = total.is_finite() ? static_cast<float>(mean) : kNan;
    }
    if (lacking != nullptr) lacking[rank] = sum.count < min_points ? 1.0F : 0.0F;
  }
};

}  // namespace voxreg::core
