#pragma once

// Traverses a box tree on the CPU. The loops over 32 entries are written to auto-vectorise.

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "core/spatial/box_tree.hpp"

namespace voxreg::cpu {

using core::kFanOut;
using core::NeighborRank;
using Distances = std::array<float, kFanOut>;

template <typename LeafOrNode>
inline void measure(const LeafOrNode& places, core::Vec3f query, Distances& distances) {
#pragma GCC unroll 1
  for (std::uint32_t i = 0; i < kFanOut; ++i) distances[i] = places.squared_distance(i, query);
}

/// The bounding box of several queries.
struct Box {
  core::Vec3f low;
  core::Vec3f high;

  void extend(core::Vec3f point) {
    low = {std::min(low.x, point.x), std::min(low.y, point.y), std::min(low.z, point.z)};
    high = {std::max(high.x, point.x), std::max(high.y, point.y), std::max(high.z, point.z)};
  }

  /// A lower bound for any query and any point of the other box, even after rounding.
  [[nodiscard]] float squared_distance(core::Vec3f from, core::Vec3f to) const {
    const auto gap = [](float a, float b) { return core::larger(core::larger(a, b), 0.0F); };
    return core::unfused_squared_norm(gap(from.x - high.x, low.x - to.x),
                                      gap(from.y - high.y, low.y - to.y),
                                      gap(from.z - high.z, low.z - to.z));
  }
};

inline void measure(const core::Leaf& leaf, const Box& box, Distances& distances) {
#pragma GCC unroll 1
  for (std::uint32_t i = 0; i < kFanOut; ++i)
    distances[i] = box.squared_distance(leaf.position(i), leaf.position(i));
}

inline void measure(const core::Node& node, const Box& box, Distances& distances) {
#pragma GCC unroll 1
  for (std::uint32_t i = 0; i < kFanOut; ++i) {
    distances[i] = box.squared_distance({node.low[0][i], node.low[1][i], node.low[2][i]},
                                        {node.high[0][i], node.high[1][i], node.high[2][i]});
  }
}

/// Returns a mask with bit i set if `distances[i] <= limit`.
inline std::uint32_t mask_within(const Distances& distances, float limit) {
  static constexpr auto kBits = [] {
    std::array<std::uint32_t, kFanOut> bits{};
    for (std::uint32_t i = 0; i < kFanOut; ++i) bits[i] = 1U << i;
    return bits;
  }();
  std::uint32_t mask = 0;
#pragma GCC unroll 1
  for (std::uint32_t i = 0; i < kFanOut; ++i) {
    mask |= kBits[i] & (0U - static_cast<std::uint32_t>(distances[i] <= limit));
  }
  return mask;
}

inline std::uint32_t lowest_bit(std::uint32_t mask) {
  return static_cast<std::uint32_t>(__builtin_ctz(mask));
}

struct BoxList {
  static constexpr std::uint32_t kMaxSize = 32;

  std::uint32_t size;
  std::array<std::uint32_t, kMaxSize + kFanOut> boxes;
};

/// Lists the leaves whose boxes are within a finite squared distance, unless they are too many.
inline bool list_leaves_within(const core::BoxTree& tree, core::Vec3f query, float limit,
                               BoxList& leaves) {
  BoxList other;
  BoxList* parents = tree.level_count % 2 == 0 ? &leaves : &other;
  BoxList* children = tree.level_count % 2 == 0 ? &other : &leaves;
  parents->size = 1;
  parents->boxes[0] = 0;
  for (int level = tree.level_count - 1; level >= 0; --level, std::swap(parents, children)) {
    std::uint32_t size = 0;
    for (std::uint32_t i = 0; i < parents->size; ++i) {
      const std::uint32_t parent = parents->boxes[i];
      Distances distances;
      measure(tree.levels[level][parent], query, distances);
      for (std::uint32_t mask = mask_within(distances, limit); mask != 0; mask &= mask - 1)
        children->boxes[size++] = parent * kFanOut + lowest_bit(mask);
      if (size > BoxList::kMaxSize) return false;
    }
    children->size = size;
  }
  return true;
}

/// Calls `visitor.visit(leaf, distances, mask)`, nearest box first, for each leaf that could hold a
/// point with a rank below `visitor.bound`. The mask marks the points no farther than the bound.
/// The visitor may lower the bound. Boxes that `gate` rejects are not visited. The query is a point
/// or a `Box`.
template <typename Query, typename Visitor, typename Gate = core::EnterEveryBox>
void walk(const core::BoxTree& tree, const Query query, Visitor& visitor, const Gate& gate = {}) {
  struct Level {
    Distances distances;
    std::uint32_t node;
    std::uint32_t open;  // Children not yet visited or ruled out.
    NeighborRank bound;  // The bound that `open` was last pruned with.
  };
  std::array<Level, core::kMaxTreeLevels> levels;
  const auto enter = [&](int level, std::uint32_t node) {
    Level& here = levels[level];
    measure(tree.levels[level][node], query, here.distances);
    here.node = node;
    here.open = ~0U;
    here.bound = core::kWorstRank;
  };

  int level = tree.level_count - 1;
  enter(level, 0);
  while (level < tree.level_count) {
    Level& here = levels[level];
    const core::Node& node = tree.levels[level][here.node];
    if (here.bound != visitor.bound) {
      here.bound = visitor.bound;
      here.open &= mask_within(here.distances, core::distance_of(here.bound));
      // Apply the gate early. It may reject most boxes, which speeds up choosing the nearest.
      if constexpr (!std::is_same_v<Gate, core::EnterEveryBox>) {
        for (std::uint32_t rest = here.open; rest != 0; rest &= rest - 1) {
          if (!gate(node, lowest_bit(rest))) here.open &= ~(1U << lowest_bit(rest));
        }
      }
    }
    NeighborRank nearest = core::kWorstRank;
    for (std::uint32_t rest = here.open; rest != 0; rest &= rest - 1) {
      nearest =
          core::smaller(nearest, core::rank_of(here.distances[lowest_bit(rest)], lowest_bit(rest)));
    }
    if (nearest == core::kWorstRank) {
      ++level;
      continue;
    }
    const std::uint32_t place = core::index_of(nearest);
    here.open &= ~(1U << place);
    if (core::rank_of(here.distances[place], node.index[place]) >= visitor.bound) continue;
    if (!gate(node, place)) continue;

    const std::uint32_t child = here.node * kFanOut + place;
    if (level > 0) {
      enter(--level, child);
      continue;
    }
    Distances distances;
    measure(tree.leaves[child], query, distances);
    visitor.visit(tree.leaves[child], distances,
                  mask_within(distances, core::distance_of(visitor.bound)));
  }
}

}  // namespace voxreg::cpu
