#pragma once

#include "core/cloud/point_input.hpp"
#include "core/spatial/hash_table.hpp"

namespace voxreg::core {

/// Scales a position along each axis before a `Grid` bins it, so that cells need not be cubes.
struct Scaling {
  Vec3d scale{1, 1, 1};
  /// Whether to round the scaled position to a float, as PCL does. The rounding decides the cell of
  /// a point on a boundary, such as 0.7 on a grid of 0.1.
  bool in_float = false;

  [[nodiscard]] VOXREG_HD Vec3d operator()(Vec3d position) const {
    const Vec3d product{position.x * scale.x, position.y * scale.y, position.z * scale.z};
    return in_float ? product.as<float>().as<double>() : product;
  }
};

/// Groups points by cell, for downsampling and voxel maps. A cell's leader is its lowest-indexed
/// point. Cells are numbered in leader order, so results do not depend on the hash table's layout.
struct CellGroups {
  /// For a point with no cell, `slot_of` holds this plus its `Outcome`. Real slots are smaller.
  static constexpr uint32_t kRejected = 0xFFFFFFF0U;

  PointInput input;
  Scaling scaling;
  Grid grid;
  HashTable leaders;  ///< Maps each cell to its leader.
  uint32_t* slot_of;  ///< Each point's slot in `leaders`.

  /// Inserts point `i` into the table, and returns whether it leads its cell so far. The engine
  /// runs this as a `Task`.
  VOXREG_HD bool operator()(uint32_t i) const {
    Vec3d point{};
    const Outcome outcome = input.read(i, point);
    return insert(i, outcome, key_of(outcome, point));
  }

  [[nodiscard]] VOXREG_HD Key key_of(Outcome outcome, Vec3d point) const {
    return outcome == kKept ? grid.key_at(scaling(point)) : kNoKey;
  }

  [[nodiscard]] VOXREG_HD static uint32_t rejected(Outcome outcome) {
    return kRejected + (outcome == kKept ? kOutOfRange : outcome);
  }

  /// Inserts a point that has been read.
  VOXREG_HD bool insert(uint32_t i, Outcome outcome, Key cell) const {
    const uint32_t slot = leaders.claim(cell);
    if (slot == kNone) {
      slot_of[i] = rejected(outcome);
      return false;
    }
    slot_of[i] = slot;
    return atomic_min(leaders.values + slot, i);
  }

  // The functions below are valid once every point has been inserted.

  [[nodiscard]] VOXREG_HD bool has_cell(uint32_t i) const { return slot_of[i] < leaders.capacity; }
  [[nodiscard]] VOXREG_HD Key key(uint32_t i) const { return leaders.keys[slot_of[i]]; }
  [[nodiscard]] VOXREG_HD uint32_t leader(uint32_t i) const { return leaders.values[slot_of[i]]; }

  /// Returns `kKept` for a leader, so that stream compaction yields one element per cell.
  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const {
    if (!has_cell(i)) return static_cast<Outcome>(slot_of[i] - kRejected);
    return leader(i) == i ? kKept : kSkipped;
  }

  /// Calls `add(sum, i)` for each point of a batch, and `flush(sum, i)` after each run of points in
  /// one cell. Consecutive points of a scan often share a cell, so this saves most atomic adds.
  template <typename Sum, typename Task>
  VOXREG_HD void for_each_run(uint32_t batch, uint32_t batch_size, const Task& task) const {
    const uint32_t end = smaller((batch + 1) * batch_size, input.size);
    Sum sum{};
    for (uint32_t i = batch * batch_size; i < end; ++i) {
      if (!has_cell(i)) continue;
      task.add(sum, i);
      if (i + 1 == end || slot_of[i + 1] != slot_of[i]) {
        task.flush(sum, i);
        sum = Sum{};
      }
    }
  }
};

/// Clamps an offset from a cell's centre to +-0.5. Beyond 2^52 cells, the centre is not exact.
VOXREG_HD Vec3d inside_cell(Vec3d offset) {
  const auto limited = [](double value) { return smaller(larger(value, -0.5), 0.5); };
  return {limited(offset.x), limited(offset.y), limited(offset.z)};
}

}  // namespace voxreg::core
