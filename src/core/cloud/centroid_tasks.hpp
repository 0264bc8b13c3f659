#pragma once

// The steps of downsampling. All sums are integers, so results do not depend on summation order.

#include "core/cloud/cell_groups.hpp"

namespace voxreg::core {

/// The sums over a run of consecutive points in one cell.
struct alignas(16) CentroidSum {
  Key cell;
  uint32_t first;  ///< The run's first point.
  uint32_t length;
  uint32_t count;  ///< With `offsets`, it includes the cell's other runs once they are merged.
  Vec3<int64_t> offsets;
};

/// The fixed-point sum of one attribute over one cell. Attributes have no known range, so a first
/// pass finds the largest magnitude, and a second sums in steps of about 2^-32 times that.
struct alignas(16) AttributeSum {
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

/// Consecutive points of a scan often share a cell. Each such run is summed with no atomics, and
/// enters the table once. A cell's other runs are then added to its first, the leader, so the host
/// need not count the cells. The elements of `groups` are runs here, and each batch of points puts
/// its runs at its first indices. A point with no cell is a run of its own.
struct Centroids {
  /// What `slot_of` holds at the indices that a batch has no run for.
  static constexpr uint32_t kNoRun = CellGroups::kRejected + kSkipped;

  CellGroups groups;
  CentroidSum* sums;             ///< Per run.
  AttributeSum* attribute_sums;  ///< Per run and attribute.
  double steps_per_edge;         ///< Fixed-point scale of offsets: the finest that cannot overflow.

  /// `MergeRuns` replaces each run's slot by its leader, so later steps need not read the table.
  [[nodiscard]] VOXREG_HD uint32_t& leader(uint32_t run) const { return groups.slot_of[run]; }

  [[nodiscard]] VOXREG_HD AttributeSum& attribute_sum(uint32_t run, uint32_t which) const {
    return attribute_sums[std::size_t{run} * groups.input.attribute_count + which];
  }
};

/// The cells of a few consecutive points, and their offsets in them. It is a structure of arrays,
/// so that a CPU computes them in vectors.
class PlacedPoints {
 public:
#ifdef __CUDA_ARCH__
  static constexpr uint32_t kSize = 1;
#else
  static constexpr uint32_t kSize = 32;
#endif

  VOXREG_HD PlacedPoints(const Centroids& cells, uint32_t first, uint32_t count) {
    const CellGroups& groups = cells.groups;
    for (uint32_t i = 0; i < kSize; ++i) {
      Vec3d point{};
      outcomes_[i] = i < count ? groups.input.read(first + i, point) : kSkipped;
      x_[i] = point.x, y_[i] = point.y, z_[i] = point.z;
    }
    groups.scaling.in_float ? place<true>(cells) : place<false>(cells);
  }

  [[nodiscard]] VOXREG_HD Outcome outcome(uint32_t i) const {
    return outcomes_[i];
  }
  [[nodiscard]] VOXREG_HD Key key(uint32_t i) const {
    return outcomes_[i] == kKept ? key_of({cells_[0][i], cells_[1][i], cells_[2][i]}) : kNoKey;
  }
  /// In fixed point. Only for a point with a key.
  [[nodiscard]] VOXREG_HD Vec3<int64_t> offset(uint32_t i) const {
    return Vec3d{x_[i], y_[i], z_[i]}.as<int64_t>();
  }

 private:
  template <bool kInFloat>
  VOXREG_HD void place(const Centroids& cells) {
    const Grid grid = cells.groups.grid;
    const Scaling rounded{cells.groups.scaling.scale, kInFloat};
    const Scaling exactly{rounded.scale, false};
    const double steps_per_edge = cells.steps_per_edge;
    const auto whole = [](double cell) {
      return static_cast<int32_t>(std::fabs(cell) <= kCellReach ? cell : double{kCellReach});
    };
    for (uint32_t i = 0; i < kSize; ++i) {
      const Vec3d point{x_[i], y_[i], z_[i]};
      const Vec3d cell = grid.cell_at(rounded(point));
      const Vec3d offset = inside_cell(grid.offset_in(cell, exactly(point))) * steps_per_edge;
      cells_[0][i] = whole(cell.x), cells_[1][i] = whole(cell.y), cells_[2][i] = whole(cell.z);
      x_[i] = offset.x, y_[i] = offset.y, z_[i] = offset.z;
    }
  }

  double x_[kSize], y_[kSize], z_[kSize];  ///< The positions at first, and then the offsets.
  int32_t cells_[3][kSize];
  Outcome outcomes_[kSize];
};

/// Sums the positions in each run of a batch, and finds each attribute's largest magnitude.
struct SumRuns {
  Centroids cells;
  uint32_t batch_size;

  VOXREG_HD void operator()(uint32_t batch) const {
    const CellGroups& groups = cells.groups;
    const uint32_t begin = batch * batch_size;
    const uint32_t end = smaller(begin + batch_size, groups.input.size);
    for (uint32_t i = begin; i < end; ++i) groups.slot_of[i] = Centroids::kNoRun;
    uint32_t run = begin - 1;
    CentroidSum sum{kNoKey, 0, 0, 0, {}};
    for (uint32_t first = begin; first < end; first += PlacedPoints::kSize) {
      const uint32_t count = smaller(end - first, uint32_t{PlacedPoints::kSize});
      const PlacedPoints points(cells, first, count);
      for (uint32_t i = 0; i < count; ++i) {
        const Key key = points.key(i);
        if (key == kNoKey) {
          groups.slot_of[++run] = CellGroups::rejected(points.outcome(i));
          sum.cell = kNoKey;
          continue;
        }
        // A CPU cannot predict where a run ends, so this multiplies instead of branching.
        const uint32_t goes_on = key == sum.cell ? 1 : 0;
        const uint32_t length = sum.length * goes_on + 1;
        sum = {key, first + i + 1 - length, length, length,
               sum.offsets * int64_t{goes_on} + points.offset(i)};
        run += 1 - goes_on;
        cells.sums[run] = sum;
        if (kDefers) groups.slot_of[run] = 0;
        if (!kDefers && goes_on == 0) groups.insert(run, kKept, key);
      }
    }
    for (uint32_t i = begin; i <= run && (kDefers || groups.input.attribute_count > 0); ++i) {
      if (!groups.has_cell(i)) continue;
      groups.leaders.prefetch(cells.sums[i].cell);
      find_peaks(i);
    }
    for (uint32_t i = begin; i <= run && kDefers; ++i) {
      if (groups.has_cell(i)) groups.insert(i, kKept, cells.sums[i].cell);
    }
  }

 private:
  /// A CPU enters the runs in the table last, once it has prefetched their slots.
  static constexpr bool kDefers = PlacedPoints::kSize > 1;

  VOXREG_HD void find_peaks(uint32_t run) const {
    const PointInput& input = cells.groups.input;
    const CentroidSum& sum = cells.sums[run];
    for (uint32_t which = 0; which < input.attribute_count; ++which) {
      uint32_t peak = 0;
      for (uint32_t i = sum.first; i < sum.first + sum.length; ++i)
        peak = larger(peak, AttributeSum::magnitude_bits(input.attribute(i, which)));
      cells.attribute_sum(run, which) = {~peak, 0};
    }
  }
};

/// Adds a run to its leader.
struct MergeRuns {
  Centroids cells;

  VOXREG_HD void operator()(uint32_t run) const {
    const CellGroups& groups = cells.groups;
    if (!groups.has_cell(run)) return;
    const uint32_t leader = cells.leader(run) = groups.leader(run);
    if (leader == run) return;
    const CentroidSum sum = cells.sums[run];
    CentroidSum& total = cells.sums[leader];
    atomic_add(&total.count, sum.count);
    atomic_add(&total.offsets.x, sum.offsets.x);
    atomic_add(&total.offsets.y, sum.offsets.y);
    atomic_add(&total.offsets.z, sum.offsets.z);
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      atomic_min(&cells.attribute_sum(leader, which).inverted_peak,
                 cells.attribute_sum(run, which).inverted_peak);
    }
  }
};

/// Adds a run's attributes to its leader's.
struct SumAttributes {
  Centroids cells;

  VOXREG_HD void operator()(uint32_t run) const {
    const CellGroups& groups = cells.groups;
    if (!groups.has_cell(run)) return;
    const uint32_t first = cells.sums[run].first;
    const uint32_t end = first + cells.sums[run].length;
    for (uint32_t which = 0; which < groups.input.attribute_count; ++which) {
      AttributeSum& sum = cells.attribute_sum(cells.leader(run), which);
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

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const {
    if (!cells.groups.has_cell(i)) return cells.groups.classify(i);
    return cells.leader(i) == i ? kKept : kSkipped;
  }

  VOXREG_HD void emit(uint32_t leader, uint32_t rank) const {
    const CellGroups& groups = cells.groups;
    const CentroidSum sum = cells.sums[leader];
    const auto count = static_cast<double>(sum.count);
    const Vec3d scaled = groups.grid.centre(sum.cell) +
                         sum.offsets.as<double>() * (1.0 / (count * cells.steps_per_edge));
    const Vec3d scale = groups.scaling.scale;
    const Vec3d centroid{scaled.x / scale.x, scaled.y / scale.y, scaled.z / scale.z};
    points[rank] = {(centroid - origin).as<float>(), tagged != nullptr
                                                         ? tagged[sum.first].tag
                                                         : groups.input.input_index(sum.first)};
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
