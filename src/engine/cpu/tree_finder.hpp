#pragma once

#include <algorithm>
#include <vector>

#include "engine/cpu/tree_walk.hpp"

namespace voxreg::cpu {

/// Finds the k nearest points in a box tree, for a series of queries.
///
/// Keeping a sorted list would cost a mispredicted branch per insertion. Instead, a search collects
/// every point within a bound, and sorts them once without branches. The bound is guessed from the
/// previous query's result. If that fails, it is the farthest of the previous query's neighbours.
class TreeFinder {
 public:
  NeighborRank bound = 0;

  TreeFinder(const core::BoxTree& tree, std::uint32_t k)
      : tree_(tree),
        k_(k),
        found_(std::max(k + kSlack + kFanOut, kMaxToCount)),
        spare_(found_.size()) {}

  /// Finds up to k neighbours with rank below `limit`, and returns how many. `found()` is sorted.
  std::uint32_t find(core::Vec3f query, NeighborRank limit) {
    if (count_ == k_ && k_ >= kMinGuessed && k_ <= kMaxToCount / 2 && find_by_guess(query, limit))
      return count_;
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
  static constexpr std::uint32_t kMinGuessed = 8;
  static constexpr std::uint32_t kVectors =
      5;  ///< Candidates are counted this many times 8 at once.
  static constexpr std::uint32_t kMaxToCount = 3 * 8 * kVectors;

  bool find_by_guess(core::Vec3f query, NeighborRank limit) {
    for (const float growth : {1.4F, 2.8F}) {
      const float guess = growth * core::distance_of(found_[k_ - 1]);
      if (core::rank_of(guess, core::kNone) >= limit) return false;
      const std::uint32_t count = collect(query, guess);
      if (count > kMaxToCount) return false;
      if (count < k_) continue;
      found_.swap(spare_);
      count_ = count;
      keep_best();
      return true;
    }
    return false;
  }

  /// Counts the points within a finite `limit`. If they are enough and not too many, it also lists
  /// them in `spare_`. With a fixed bound, no time goes into choosing the nearest box.
  std::uint32_t collect(core::Vec3f query, float limit) {
    BoxList leaves;
    if (!list_leaves_within(tree_, query, limit, leaves)) return core::kNone;
    std::array<Distances, BoxList::kMaxSize> distances;
    std::array<std::uint32_t, BoxList::kMaxSize> masks;
    std::uint32_t kept = 0;
    std::uint32_t count = 0;
    for (std::uint32_t i = 0; i < leaves.size; ++i) {
      measure(tree_.leaves[leaves.boxes[i]], query, distances[kept]);
      masks[kept] = mask_within(distances[kept], limit);
      leaves.boxes[kept] = leaves.boxes[i];
      count += static_cast<std::uint32_t>(__builtin_popcount(masks[kept]));
      kept += masks[kept] != 0 ? 1 : 0;
    }
    if (count < k_ || count > kMaxToCount) return count;
    NeighborRank* next = spare_.data();
    for (std::uint32_t i = 0; i < kept; ++i) {
      const core::Leaf& leaf = tree_.leaves[leaves.boxes[i]];
      for (std::uint32_t mask = masks[i]; mask != 0; mask &= mask - 1)
        *next++ = core::rank_of(distances[i][lowest_bit(mask)], leaf.index[lowest_bit(mask)]);
    }
    return count;
  }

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
    using Lanes = std::int32_t __attribute__((vector_size(32)));
    constexpr std::uint32_t kLanes = 8 * kVectors;
    const std::uint32_t count = count_;
    std::array<std::int32_t, kMaxToCount> distances;
    std::array<std::int32_t, kMaxToCount> places;
    const NeighborRank* unsorted = found_.data();
    for (std::uint32_t first = 0; first < count; first += kLanes) {
      for (std::uint32_t i = 0; i < kLanes; ++i)
        distances[first + i] = static_cast<std::int32_t>(unsorted[first + i] >> 32U);
    }
    for (std::uint32_t first = 0; first < count; first += kLanes) {
      Lanes own[kVectors];
      Lanes nearer[kVectors] = {};
      for (std::uint32_t j = 0; j < kVectors; ++j)
        std::memcpy(own + j, &distances[first + 8 * j], sizeof(Lanes));
      for (std::uint32_t i = 0; i < count; ++i) {
        for (std::uint32_t j = 0; j < kVectors; ++j) nearer[j] -= own[j] > distances[i];
      }
      for (std::uint32_t j = 0; j < kVectors; ++j)
        std::memcpy(&places[first + 8 * j], nearer + j, sizeof(Lanes));
    }
    std::uint32_t total = 0;
    NeighborRank* sorted = spare_.data();
    for (std::uint32_t i = 0; i < count; ++i) {
      total += static_cast<std::uint32_t>(places[i]);
      sorted[places[i]] = unsorted[i];
    }
    if (total != count * (count - 1) / 2) return false;
    found_.swap(spare_);
    return true;
  }

  const core::BoxTree& tree_;
  std::uint32_t k_;
  std::uint32_t count_ = 0;
  std::vector<NeighborRank> found_;
  std::vector<NeighborRank> spare_;
};

}  // namespace voxreg::cpu
