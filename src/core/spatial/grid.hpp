#pragma once

#include "core/math/algebra.hpp"

namespace voxreg::core {

/// A cell's hash key: three 21-bit coordinates, relative to the grid's anchor and biased to be
/// non-negative. The top bit is never set, so `kNoKey` cannot be a real cell.
using Key = uint64_t;
constexpr Key kNoKey = ~Key{0};
constexpr int32_t kCellReach = 1 << 20;  ///< Cells run from -kCellReach to kCellReach - 1.

/// `kNoKey` for a cell out of range.
VOXREG_HD Key key_of(Vec3i cell) {
  const uint32_t x = static_cast<uint32_t>(cell.x) + kCellReach;
  const uint32_t y = static_cast<uint32_t>(cell.y) + kCellReach;
  const uint32_t z = static_cast<uint32_t>(cell.z) + kCellReach;
  if ((x | y | z) >= 2U * kCellReach) return kNoKey;
  return Key{x} << 42U | Key{y} << 21U | z;
}

VOXREG_HD Vec3i cell_of(Key key) {
  constexpr Key kMask = 2 * kCellReach - 1;
  return Vec3<Key>{key >> 42U, key >> 21U & kMask, key & kMask}.as<int32_t>() - all(kCellReach);
}

/// Cubic cells in the caller's frame. A point's cell is floor(x / resolution - phase).
struct Grid {
  double resolution;
  double inverse_resolution;
  double phase;
  Vec3d anchor;  ///< The integer cell coordinates that keys are relative to.

  [[nodiscard]] VOXREG_HD static Grid around(Vec3d centre, double resolution, double phase) {
    Grid grid{resolution, 1.0 / resolution, phase, {}};
    grid.anchor = floor(grid.coordinates(centre));
    return grid;
  }

  /// Converts a position to cell units, measured from the lowest corner of the anchor cell.
  [[nodiscard]] VOXREG_HD Vec3d coordinates(Vec3d position) const {
    return position * inverse_resolution - all(phase) - anchor;
  }

  /// A position's cell, in whole numbers from the anchor.
  [[nodiscard]] VOXREG_HD Vec3d cell_at(Vec3d position) const {
    // Subtract the anchor after the floor, so that rounding cannot move a point to another cell.
    return floor(position * inverse_resolution - all(phase)) - anchor;
  }

  /// `kNoKey` for a position out of range or not finite.
  [[nodiscard]] VOXREG_HD Key key_at(Vec3d position) const {
    const Vec3d cell = cell_at(position);
    return within(cell, double{kCellReach}) ? key_of(cell.as<int32_t>()) : kNoKey;
  }

  /// A position's offset from the centre of a cell, in cell units.
  [[nodiscard]] VOXREG_HD Vec3d offset_in(Vec3d cell, Vec3d position) const {
    // This order of operations makes the rounding independent of the anchor.
    return position * inverse_resolution - all(phase) - (cell + anchor) - all(0.5);
  }

  [[nodiscard]] VOXREG_HD Vec3d offset_in(Key key, Vec3d position) const {
    return offset_in(cell_of(key).as<double>(), position);
  }

  [[nodiscard]] VOXREG_HD Vec3d centre(Key key) const {
    return (cell_of(key).as<double>() + anchor + all(0.5 + phase)) * resolution;
  }
};

}  // namespace voxreg::core
