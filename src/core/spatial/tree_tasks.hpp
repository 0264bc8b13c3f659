#pragma once

// The element-wise steps that build a `BoxTree`.

#include "core/spatial/box_tree.hpp"

namespace voxreg::core {

/// The position of a cell along the Hilbert curve of a cube with `bits` bits per axis, by
/// Skilling's method ("Programming the Hilbert curve", 2004).
VOXREG_HD uint64_t hilbert_index(Vec3<uint32_t> cell, int bits) {
  uint64_t code = 0;
  for (int bit = bits - 1; bit >= 0; --bit) {
    const uint32_t below = (1U << bit) - 1;
    const auto turn = [&](uint32_t& axis) {
      const uint32_t set = axis >> bit & 1U;
      code = code << 1U | set;
      const uint32_t swap = (cell.x ^ axis) & below & (set - 1);
      cell.x ^= swap | (below & (0U - set));
      axis ^= swap;
    };
    turn(cell.x);
    turn(cell.y);
    turn(cell.z);
  }
  VOXREG_UNROLL
  for (uint32_t shift = 1; shift < 64; shift *= 2) code ^= code >> shift;  // From Gray code.
  return code;
}

/// Computes each point's Hilbert sort key. All of space is mapped into one cube, finely near the
/// pivot and coarsely far away, so no bounding box is needed and outliers cost no resolution.
struct HilbertKeys {
  const Point* points;
  Vec3f pivot;
  float half_way;  ///< The distance from the pivot that lands half way to the cube's face.
  int bits;        ///< Per axis.
  uint64_t* keys = nullptr;
  uint32_t* order = nullptr;
  bool has_order = false;  ///< Whether `order` is filled in already, to break ties between keys.

  VOXREG_HD void operator()(uint32_t i) const {
    if (!has_order) order[i] = i;
    keys[i] = key(order[i]);
  }

  [[nodiscard]] VOXREG_HD uint64_t key(uint32_t i) const {
    return hilbert_index(cell_at(points[i].position), bits);
  }

  [[nodiscard]] VOXREG_HD Vec3<uint32_t> cell_at(Vec3f position) const {
    const Vec3f offset = position - pivot;
    const float reach =
        larger(std::fabs(offset.x), larger(std::fabs(offset.y), std::fabs(offset.z)));
    const auto cells = static_cast<float>(1U << bits);
    // Off centre, so that a flat floor through the pivot does not straddle the curve's first split.
    const Vec3f place = offset * (0.45F * cells / (reach + half_way)) + all(0.537F * cells);
    return place.as<int32_t>().as<uint32_t>();
  }
};

/// Computes sort keys along a Hilbert curve through cells of a given size, which repeats in space.
struct RepeatingKeys {
  static constexpr int kBits = 10;  ///< Per axis.

  const Point* points;
  double cells_per_metre;
  uint64_t* keys;
  uint32_t* order;

  VOXREG_HD void operator()(uint32_t i) const {
    constexpr double kCells = 1U << kBits;
    const Vec3d repeats = points[i].position.as<double>() * (cells_per_metre / kCells);
    keys[i] = hilbert_index(((repeats - floor(repeats)) * kCells).as<uint32_t>(), kBits);
    order[i] = i;
  }
};

struct FillLeaves {
  const Point* points;
  uint32_t size;
  Leaf* leaves;
  const uint32_t* order = nullptr;

  VOXREG_HD void operator()(uint32_t place) const {
    put(place, place < size ? order[place] : kNone);
  }

  VOXREG_HD void put(uint32_t place, uint32_t index) const {
    const Vec3f position = index < size ? points[index].position : all(kInfinity);
    Leaf& leaf = leaves[place / kFanOut];
    const uint32_t i = place % kFanOut;
    leaf.x[i] = position.x, leaf.y[i] = position.y, leaf.z[i] = position.z;
    leaf.index[i] = index;
  }
};

/// Computes the bounding boxes of one level's children. Exactly one of `leaves` and `nodes` is set.
struct BoundChildren {
  const Leaf* leaves;
  const Node* nodes;
  uint32_t children;
  Node* parents;

  [[nodiscard]] VOXREG_HD uint32_t parent_count() const {
    return (children + kFanOut - 1) / kFanOut;
  }
  [[nodiscard]] VOXREG_HD uint32_t elements() const { return parent_count() * kFanOut * 4; }
  /// The step for the next level, whose nodes follow this one's. Above the root it has no children.
  [[nodiscard]] VOXREG_HD BoundChildren above() const {
    return {nullptr, parents, parent_count() > 1 ? parent_count() : 0, parents + parent_count()};
  }

  /// Runs four times per child: once per axis, and once for the smallest point index.
  VOXREG_HD void operator()(uint32_t element) const {
    const uint32_t child = element / 4;
    const uint32_t axis = element % 4;
    Node& parent = parents[child / kFanOut];
    if (axis == 3) {
      parent.index[child % kFanOut] = child < children ? least_index(child) : kNone;
      return;
    }
    float low = kInfinity;
    float high = -kInfinity;
    if (child < children) {
      const Row<float> lows =
          row(leaves != nullptr ? leaf_axis(child, axis) : nodes[child].low[axis]);
      const Row<float> highs = leaves != nullptr ? lows : row(nodes[child].high[axis]);
      VOXREG_UNROLL
      for (uint32_t i = 0; i < kFanOut; ++i) {
        low = smaller(low, lows.values[i]);
        high = larger(high, highs.values[i] < kInfinity ? highs.values[i] : -kInfinity);
      }
    }
    parent.low[axis][child % kFanOut] = low;
    parent.high[axis][child % kFanOut] = high;
  }

 private:
  template <typename T>
  struct alignas(16) Row {
    T values[kFanOut];
  };

  /// Reads a whole row with wide loads, so that a GPU pays the memory latency only once.
  template <typename T>
  [[nodiscard]] VOXREG_HD static Row<T> row(const T* values) {
    return *reinterpret_cast<const Row<T>*>(values);
  }

  [[nodiscard]] VOXREG_HD const float* leaf_axis(uint32_t child, uint32_t axis) const {
    return axis == 0 ? leaves[child].x : axis == 1 ? leaves[child].y : leaves[child].z;
  }

  [[nodiscard]] VOXREG_HD uint32_t least_index(uint32_t child) const {
    const Row<uint32_t> indices = row(leaves != nullptr ? leaves[child].index : nodes[child].index);
    uint32_t least = kNone;
    VOXREG_UNROLL
    for (uint32_t i = 0; i < kFanOut; ++i) least = smaller(least, indices.values[i]);
    return least;
  }
};

struct TreeSteps {
  HilbertKeys keys;
  FillLeaves leaves;
  BoundChildren lowest_level;
};

}  // namespace voxreg::core
