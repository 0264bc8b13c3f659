#pragma once

#include <algorithm>
#include <cstring>

#include "core/math/covariance.hpp"
#include "engine/cpu/tree_walk.hpp"

namespace voxreg::cpu {

/// Finds the k nearest points to eight queries that lie close together, one in each SIMD lane.
///
/// They have nearly the same neighbours, so one walk serves them all, and each lane keeps its list
/// sorted with no branches. A key is a squared distance whose lowest bits are replaced by a
/// candidate's number. A lane fails if that leaves the order of its neighbours in doubt, and all
/// fail among duplicates, or after too many leaves or candidates.
class GroupFinder {
 public:
  static constexpr std::uint32_t kLanes = 8;
  static constexpr std::uint32_t kMostNeighbors = 48;

  NeighborRank bound = core::kNoBound;

  /// The queries are the `count` points of `leaf` from `first` on.
  GroupFinder(const core::BoxTree& tree, const core::Leaf& leaf, std::uint32_t first,
              std::uint32_t count, std::uint32_t k)
      : k_(k) {
    Box box{leaf.position(first), leaf.position(first)};
    for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
      const core::Vec3f query = leaf.position(first + std::min(lane, count - 1));
      x_[lane] = query.x, y_[lane] = query.y, z_[lane] = query.z;
      box.extend(query);
    }
    std::fill_n(best_, k + 1, Keys{} + (kInfinite | kNumber));
    candidates_[kNumber] = {};  // An empty place in a list has this number.
    visit(leaf, {}, ~0U);
    own_ = &leaf;
    walk(tree, box, *this);
    for (std::uint32_t i = 0; i < k; ++i) failed_ |= (best_[i] ^ best_[i + 1]) <= kNumber;
  }

  [[nodiscard]] bool succeeded(std::uint32_t lane) const { return bound > 0 && failed_[lane] == 0; }

  /// Writes each lane's sums of `Moments::add`, nearest first. They mean nothing if it failed.
  void sum_moments(core::Moments* moments) const {
    Floats sums[9] = {};
    for (std::uint32_t i = 0; i < k_; ++i) {
      const Keys numbers = best_[i] & kNumber;
      Floats x{}, y{}, z{};
      for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
        const core::Vec3f& point = candidates_[numbers[lane]];
        x[lane] = point.x, y[lane] = point.y, z[lane] = point.z;
      }
      x -= x_, y -= y_, z -= z_;
      const Floats terms[] = {x, y, z, x * x, x * y, x * z, y * y, y * z, z * z};
      for (int term = 0; term < 9; ++term) sums[term] += terms[term];
    }
    for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
      const auto at = [&](int term) { return sums[term][lane]; };
      moments[lane] = {static_cast<float>(k_),
                       {at(0), at(1), at(2)},
                       {at(3), at(4), at(5), at(6), at(7), at(8)}};
    }
  }

  void visit(const core::Leaf& leaf, const Distances& /*distances*/, std::uint32_t mask) {
    if (&leaf == own_) return;
    if (++visits_ > kMostVisits || count_ + kFanOut > kNumber + 1) {
      bound = 0;
      return;
    }

    Keys keys[kFanOut + kTogether];
    std::uint32_t size = 0;
    const Keys limit = best_[k_ - 1] | kNumber;
    for (; mask != 0; mask &= mask - 1) {
      const core::Vec3f point = leaf.position(lowest_bit(mask));
      const Floats x = point.x - x_, y = point.y - y_, z = point.z - z_;
      const auto distance = reinterpret_cast<Keys>(x * x + y * y + z * z);
      keys[size] = (distance & ~kNumber) | static_cast<std::int32_t>(count_ + size);
      candidates_[count_ + size] = point;
      size += any(distance <= limit) ? 1 : 0;
    }
    if (size == 0) return;
    count_ += size;
    std::fill_n(keys + size, kTogether, Keys{} + (kInfinite | kNumber));
    for (std::uint32_t i = 0; i < size; i += kTogether) insert(keys + i);
    std::int32_t farthest = 0;
    for (std::uint32_t lane = 0; lane < kLanes; ++lane)
      farthest = std::max(farthest, best_[k_ - 1][lane]);
    const auto reach = core::bit_cast<float>(std::min(farthest | kNumber, kInfinite));
    // Among duplicates, a tie is all but certain.
    bound = farthest > kNumber ? core::rank_of(reach, core::kNone) : 0;
  }

 private:
  using Floats = float __attribute__((vector_size(4 * kLanes)));
  using Keys = std::int32_t __attribute__((vector_size(4 * kLanes)));

  static constexpr std::int32_t kNumber = 511;
  static constexpr std::int32_t kInfinite = 0x7F800000;
  static constexpr std::uint32_t kMostVisits = 40;
  static constexpr std::uint32_t kTogether = 4;

  static bool any(const Keys& flags) {
    std::uint64_t words[4];
    std::memcpy(words, &flags, sizeof words);
    return (words[0] | words[1] | words[2] | words[3]) != 0;
  }

  /// Passes `kTogether` keys down the list. Each place keeps the least that it sees.
  void insert(const Keys* keys) {
    Keys passed[kTogether];
    for (std::uint32_t j = 0; j < kTogether; ++j) passed[j] = keys[j];
    for (std::uint32_t i = 0, end = k_ + 1; i < end; ++i) {
      Keys kept = best_[i];
      for (Keys& key : passed) {
        const Keys other = key;
        key = kept < other ? other : kept;
        kept = kept < other ? kept : other;
      }
      best_[i] = kept;
    }
  }

  Floats x_{}, y_{}, z_{};
  Keys best_[kMostNeighbors + 1];
  Keys failed_{};
  core::Vec3f candidates_[kNumber + 1];
  const core::Leaf* own_ = nullptr;  ///< It is visited first, for a tight bound.
  std::uint32_t k_;
  std::uint32_t count_ = 0;
  std::uint32_t visits_ = 0;
};

}  // namespace voxreg::cpu
