#pragma once

#include <algorithm>
#include <vector>

#include "engine/cpu/tree_walk.hpp"

namespace voxreg::cpu {

/// Finds the k nearest points in a box tree, for a series of queries.
///
/// Keeping a sorted list would cost a mispredicted branch per insertion. Instead, a search takes
/// the farthest of the previous query's neighbours as its initial bound, collects every point
/// within that bound, and sorts them once without branches.
class TreeFinder {
 public:
  NeighborRank bound = 0;

  TreeFinder(const core::BoxTree& tree, std::uint32_t k)
      : tree_(tree), k_(k), found_(std::size_t{k} + kSlack + kFanOut) {}

  /// Finds up to k neighbours with rank below `limit`, and returns how many. `found()` is sorted.
  std::uint32_t find(core::Vec3f query, NeighborRank limit) {
    bound = limit;
    if (count_ == k_) {
      NeighborRank farthest = 0;
      for (std::uint32_t i = 0; i < k_; ++i) {
        const std::uint32_t index = core::index_of(found_[i]);
        const core::Vec3f d = tree_.points[index].position - query;
        farthest =
            std::max(farthest, core::rank_of(core::unfused_squared_norm(d.x, d.y, d.z), index));
      }
      bound = std::min(limit, farthest + 1);
    }
    count_ = 0;
    walk(tree_, query, *this);
    keep_best();
    return count_;
  }

  [[nodiscard]] const NeighborRank* found() const { return found_.data(); }

  void visit(const core::Leaf& leaf, const Distances& distances, std::uint32_t mask) {
    NeighborRank* found = found_.data();
    std::uint32_t count = count_;
    const NeighborRank limit = bound;
    for (; mask != 0; mask &= mask - 1) {
      const std::uint32_t i = lowest_bit(mask);
      found[count] = core::rank_of(distances[i], leaf.index[i]);
      count += found[count] < limit ? 1 : 0;
    }
    count_ = count;
    if (count_ >= k_ + std::min(k_ - 1, kSlack)) {
      keep_best();
      bound = found_[k_ - 1];
    }
  }

 private:
  static constexpr std::uint32_t kSlack = 24;
  static constexpr std::uint32_t kMaxToCount = 96;

  void keep_best() {
    const auto begin = found_.begin();
    if (k_ == 1) {
      found_[0] = *std::min_element(begin, begin + std::max(count_, 1U));
    } else if (count_ > kMaxToCount || !sort_by_counting()) {
      std::sort(begin, begin + count_);
    }
    count_ = std::min(count_, k_);
  }

  /// Sorts by counting, for each candidate, how many are nearer. Returns false if there is a tie.
  bool sort_by_counting() {
    constexpr std::uint32_t kLanes = 16;
    const std::uint32_t count = count_;
    std::array<NeighborRank, kMaxToCount> unsorted;
    std::array<std::int32_t, kMaxToCount + kLanes> distances;
    std::array<std::int32_t, kMaxToCount> places;
    for (std::uint32_t i = 0; i < count; ++i) {
      unsorted[i] = found_[i];
      distances[i] = static_cast<std::int32_t>(found_[i] >> 32U);
    }
    std::fill_n(distances.begin() + count, kLanes, 0);
    for (std::uint32_t first = 0; first < count; first += kLanes) {
      using Lanes = std::int32_t __attribute__((vector_size(32)));
      Lanes low, high;
      std::memcpy(&low, &distances[first], sizeof low);
      std::memcpy(&high, &distances[first + 8], sizeof high);
      Lanes low_places{};
      Lanes high_places{};
      for (std::uint32_t i = 0; i < count; ++i) {
        low_places -= low > distances[i];
        high_places -= high > distances[i];
      }
      std::memcpy(&places[first], &low_places, sizeof low);
      std::memcpy(&places[first + 8], &high_places, sizeof high);
    }
    std::uint32_t total = 0;
    for (std::uint32_t i = 0; i < count; ++i) total += static_cast<std::uint32_t>(places[i]);
    if (total != count * (count - 1) / 2) return false;
    for (std::uint32_t i = 0; i < count; ++i)
      found_[static_cast<std::size_t>(places[i])] = unsorted[i];
    return true;
  }

  const core::BoxTree& tree_;
  std::uint32_t k_;
  std::uint32_t count_ = 0;
  std::vector<NeighborRank> found_;
};

}  // namespace voxreg::cpu
