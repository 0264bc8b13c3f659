#pragma once

// A bounding volume hierarchy for exact neighbour searches. Points are sorted along a Hilbert
// curve. Each 32 consecutive points form a leaf and each 32 consecutive boxes a node, so no
// pointers are needed. A warp, or a few SIMD registers, tests a whole leaf or node at once.

#include "core/math/algebra.hpp"

namespace voxreg::core {

constexpr uint32_t kFanOut = 32;
constexpr int kMaxTreeLevels = 5;  ///< Enough for 2^30 points.

/// A sort key: the squared distance in the high 32 bits and the point index in the low 32, so the
/// nearest sorts first and ties go to the lower index. A box gets the best rank that a point in it
/// could have. Pruning on the index too keeps duplicate points from costing quadratic time.
using NeighborRank = uint64_t;
constexpr NeighborRank kWorstRank = ~NeighborRank{0};
constexpr NeighborRank kNoBound = 0x7F800000FFFFFFFFULL;  ///< Infinitely far, with no index.

VOXREG_HD NeighborRank rank_of(float squared_distance, uint32_t index) {
  return NeighborRank{bit_cast<uint32_t>(squared_distance)} << 32U | index;
}

VOXREG_HD float distance_of(NeighborRank rank) {
  return bit_cast<float>(static_cast<uint32_t>(rank >> 32U));
}

VOXREG_HD uint32_t index_of(NeighborRank rank) {
  return static_cast<uint32_t>(rank);
}

/// 32 points. Unused entries are at infinity with index `kNone`, so no search accepts them.
struct alignas(128) Leaf {
  float x[kFanOut], y[kFanOut], z[kFanOut];
  uint32_t index[kFanOut];

  [[nodiscard]] VOXREG_HD Vec3f position(uint32_t i) const { return {x[i], y[i], z[i]}; }

  [[nodiscard]] VOXREG_HD float squared_distance(uint32_t i, Vec3f query) const {
    return unfused_squared_norm(x[i] - query.x, y[i] - query.y, z[i] - query.z);
  }
};

/// The bounding boxes of 32 children. Unused entries are empty, and infinitely far from any query.
struct alignas(128) Node {
  float low[3][kFanOut], high[3][kFanOut];
  uint32_t index[kFanOut];  ///< The smallest point index in each box.

  /// A lower bound for any point in box `i`, even after rounding: it rounds as `Leaf`'s does.
  [[nodiscard]] VOXREG_HD float squared_distance(uint32_t i, Vec3f query) const {
    return unfused_squared_norm(gap(0, i, query.x), gap(1, i, query.y), gap(2, i, query.z));
  }

  /// An upper bound on the squared distance from `query` to any point in box `i`.
  [[nodiscard]] VOXREG_HD float squared_reach(uint32_t i, Vec3f query) const {
    return unfused_squared_norm(reach(0, i, query.x), reach(1, i, query.y), reach(2, i, query.z));
  }

 private:
  [[nodiscard]] VOXREG_HD float reach(int axis, uint32_t i, float value) const {
    return larger(value - low[axis][i], high[axis][i] - value);
  }

  [[nodiscard]] VOXREG_HD float gap(int axis, uint32_t i, float value) const {
    return smaller(larger(value, low[axis][i]), high[axis][i]) - value;
  }
};

/// A read-only view. Child c of node n is entry 32 n + c of the level below.
struct BoxTree {
  const Point* points;  ///< The cloud's points, which the indices refer to.
  uint32_t size;
  const Leaf* leaves;
  const Node* levels[kMaxTreeLevels];  ///< Level 0 bounds the leaves; the last has one node.
  int level_count;
};

/// A gate is a predicate that lets a traversal skip boxes. This default gate skips none.
struct EnterEveryBox {
  VOXREG_HD bool operator()(const Node& /*node*/, uint32_t /*place*/) const { return true; }
};

}  // namespace voxreg::core
