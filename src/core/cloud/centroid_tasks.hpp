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

/// Consecutive points of a scan often share a cell. Each such run is summed at the index of its
/// first point, with no atomics, and only that point enters the table. A cell's other runs are then
/// added to its leader's, so the host need not count the cells first.
struct Centroids {
  /// What `slot_of` holds for a point that continues a run.
  static constexpr uint32_t kInRun = CellGroups::kRejected + kSkipped;

  CellGroups groups;
  CentroidSum* sums;             ///< Per point.
  AttributeSum* attribute_sums;  ///< Per point and attribute.
  double steps_per_edge;         ///< Fixed-point scale of offsets: the finest that cannot overflow.

  [[nodiscard]] VOXREG_HD AttributeSum& attribute_sum(uint32_t i, uint32_t which) const {
    return attribute_sums[std::size_t{i} * groups.input.attribute_count + which];
  }
};

/// Sums the positions in each run of a batch, and finds each attribute's largest magnitude.
struct SumRuns {
  Centroids cells;
  uint32_t batch_size;

  VOXREG_HD void operator()(uint32_t batch) const {
    const CellGroups& groups = cells.groups;
    const Scaling exactly{groups.scaling.scale, false};
    Key cell = kNoKey;
    uint32_t first = 0;
    CentroidSum sum{};
    const uint32_t end = smaller((batch + 1) * batch_size, groups.input.size);
    for (uint32_t i = batch * batch_size; i < end; ++i) {
      Vec3d point{};
      const Outcome outcome = groups.input.read(i, point);
      const Key key = groups.key_of(outcome, point);
      if (key == cell && key != kNoKey) {
        groups.slot_of[i] = Centroids::kInRun;
      } else {
        groups.insert(i, outcome, key);
        cell = key, first = i, sum = {};
        if (key == kNoKey) continue;
      }
      const Vec3d offset = inside_cell(groups.grid.offset_in(key, exactly(point)));
      sum = {sum.count + 1, sum.offsets + (offset * cells.steps_per_edge).as<int64_t>()};
      cells.sums[first] = sum;
      for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
        AttributeSum& total = cells.attribute_sum(first, which);
        const uint32_t peak = ~AttributeSum::magnitude_bits(groups.input.attribute(i, which));
        total = {i == first ? peak : smaller(peak, total.inverted_peak), 0};
      }
    }
  }
};

/// Adds the run that starts at point `i`, if one does, to its leader's.
struct MergeRuns {
  Centroids cells;

  VOXREG_HD void operator()(uint32_t i) const {
    const CellGroups& groups = cells.groups;
    const uint32_t leader = groups.has_cell(i) ? groups.leader(i) : i;
    if (leader == i) return;
    const CentroidSum sum = cells.sums[i];
    CentroidSum& total = cells.sums[leader];
    atomic_add(&total.count, sum.count);
    atomic_add(&total.offsets.x, sum.offsets.x);
    atomic_add(&total.offsets.y, sum.offsets.y);
    atomic_add(&total.offsets.z, sum.offsets.z);
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      atomic_min(&cells.attribute_sum(leader, which).inverted_peak,
                 cells.attribute_sum(i, which).inverted_peak);
    }
  }
};

/// Adds the attributes of the run that starts at point `first`, if one does, to its leader's.
struct SumAttributes {
  Centroids cells;

  VOXREG_HD void operator()(uint32_t first) const {
    const CellGroups& groups = cells.groups;
    if (!groups.has_cell(first)) return;
    uint32_t end = first + 1;
    while (end < groups.input.size && groups.slot_of[end] == Centroids::kInRun) ++end;
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      AttributeSum& sum = cells.attribute_sum(groups.leader(first), which);
      if (!sum.is_finite()) continue;
      int64_t steps = 0;
      for (uint32_t i = first; i < end; ++i)
        steps += static_cast<int64_t>(groups.input.attribute(i, which) * sum.steps_per_unit());
      atomic_add(&sum.steps, steps);
    }
  }
};

/// A stream compaction that writes each occupied cell's centroid.
struct ListCentroids {
  Centroids cells;
  Vec3d origin;
  const Point* tagged;  ///< The input points if they are a cloud's, to copy tags from; else null.
  int64_t min_points;
  Point* points = nullptr;
  float* attributes = nullptr;
  float* lacking = nullptr;  ///< Optional, per cell: 1 if it has under `min_points` points, else 0.

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const { return cells.groups.classify(i); }

  VOXREG_HD void emit(uint32_t leader, uint32_t rank) const {
    const CellGroups& groups = cells.groups;
    const CentroidSum sum = cells.sums[leader];
    const auto count = static_cast<double>(sum.count);
    const Vec3d scaled = groups.grid.centre(groups.key(leader)) +
                         sum.offsets.as<double>() * (1.0 / (count * cells.steps_per_edge));
    const Vec3d scale = groups.scaling.scale;
    const Vec3d centroid{scaled.x / scale.x, scaled.y / scale.y, scaled.z / scale.z};
    points[rank] = {(centroid - origin).as<float>(),
                    tagged != nullptr ? tagged[leader].tag : groups.input.input_index(leader)};
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      const AttributeSum total = cells.attribute_sum(leader, which);
      const double mean = static_cast<double>(total.steps) / (count * total.steps_per_unit());
      attributes[std::size_t{rank} * groups.input.attribute_count + which] =
          total.is_finite() ? static_cast<float>(mean) : kNan;
    }
    if (lacking != nullptr) lacking[rank] = sum.count < min_points ? 1.0F : 0.0F;
  }
};

}  // namespace voxreg::core
