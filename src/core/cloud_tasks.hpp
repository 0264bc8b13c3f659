#pragma once

// The element-wise steps from input points to a prepared cloud.

#include "core/cell_groups.hpp"

namespace voxreg::core {

/// Looks for one usable point in each of `kStrata` equal parts of the input. The pivot, the anchor
/// and the sort's range come from their medians, so that stray points cannot move them.
struct SampleInput {
  static constexpr uint32_t kStrata = 64;
  static constexpr uint32_t kMostTries = 32;

  PointInput input;
  Vec3d* samples;  ///< Infinite where none was found.

  VOXREG_HD void operator()(uint32_t stratum) const {
    const auto begin = static_cast<uint32_t>(uint64_t{input.size} * stratum / kStrata);
    const auto size = static_cast<uint32_t>(uint64_t{input.size} * (stratum + 1) / kStrata) - begin;
    // A scattered start keeps the sample from following one column of an organised scan.
    const uint32_t start = HashTable::hash(stratum) >> 1U;
    Vec3d point{};
    for (uint32_t step = 0; step < smaller(size, kMostTries); ++step) {
      if (input.read(begin + (start + step * larger(size / kMostTries, 1U)) % size, point) ==
          kKept) {
        samples[stratum] = point;
        return;
      }
    }
    samples[stratum] = all(kDoubleInfinity);
  }
};

/// A selection, for an input that is mostly unusable: takes every `step`-th usable point.
struct SampleUsable {
  PointInput input;
  uint32_t step;
  Vec3d* samples;

  [[nodiscard]] VOXREG_HD Verdict classify(uint32_t i) const {
    Vec3d point{};
    return input.read(i, point);
  }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    if (rank % step == 0) samples[rank / step] = input.position(i);
  }
};

/// A selection: keeps the usable points.
struct KeepUsable {
  PointInput input;
  Vec3d origin;
  Point* points;

  [[nodiscard]] VOXREG_HD Verdict classify(uint32_t i) const {
    Vec3d point{};
    return input.read(i, point);
  }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    points[rank] = {(input.position(i) - origin).as<float>(), input.input_index(i)};
  }
};

/// Converts every query, usable or not: those that are not become infinite.
struct ReadQueries {
  PointInput input;
  Vec3d origin;
  Point* points;

  VOXREG_HD void operator()(uint32_t i) const {
    Vec3d point{};
    const Verdict verdict = input.read(i, point);
    const bool usable = verdict == kKept || (verdict == kOutOfRange && within(point, 1e38));
    points[i] = {usable ? (point - origin).as<float>() : all(kInfinity), i};
  }
};

struct CentroidSum {
  int64_t count;
  Vec3<int64_t> offsets;
};

/// Downsampling in three steps: a selection that opens a sum per cell, then two tasks.
struct Centroids {
  CellGroups groups;
  uint32_t* rank_of;  ///< Per point; set for leaders.
  CentroidSum* sums;  ///< Per cell.
  Point* points;      ///< Per cell.

  [[nodiscard]] VOXREG_HD Verdict classify(uint32_t i) const { return groups.classify(i); }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    rank_of[i] = rank;
    sums[rank] = {};
    points[rank] = {{}, i};
  }
};

struct SumCentroids {
  Centroids cells;
  uint32_t batch_size;

  VOXREG_HD void operator()(uint32_t batch) const {
    cells.groups.for_each_run<CentroidSum>(batch, batch_size, *this);
  }

  VOXREG_HD void add(CentroidSum& sum, uint32_t i) const {
    const CellGroups& groups = cells.groups;
    const Vec3d offset = groups.grid.offset_in(groups.key(i), groups.input.position(i));
    sum = {sum.count + 1, sum.offsets + quantize_offset(offset)};
  }

  VOXREG_HD void flush(const CentroidSum& sum, uint32_t i) const {
    CentroidSum& total = cells.sums[cells.rank_of[cells.groups.leader(i)]];
    atomic_add(&total.count, sum.count);
    atomic_add(&total.offsets.x, sum.offsets.x);
    atomic_add(&total.offsets.y, sum.offsets.y);
    atomic_add(&total.offsets.z, sum.offsets.z);
  }
};

struct FinishCentroids {
  Centroids cells;
  Vec3d origin;

  VOXREG_HD void operator()(uint32_t rank) const {
    const CellGroups& groups = cells.groups;
    const uint32_t leader = cells.points[rank].tag;
    const CentroidSum sum = cells.sums[rank];
    const double scale = kOffsetStep * groups.grid.resolution / static_cast<double>(sum.count);
    const Vec3d centroid =
        groups.grid.centre(groups.key(leader)) + sum.offsets.as<double>() * scale;
    cells.points[rank] = {(centroid - origin).as<float>(), groups.input.input_index(leader)};
  }
};

}  // namespace voxreg::core
