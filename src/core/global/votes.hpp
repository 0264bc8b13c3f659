#pragma once

// Hough voting for the translation between two clouds, at each of many rotations.
//
// A source surfel at p, turned by R, votes for the translation q - R p to every target cell q that
// holds a parallel surface. The counters are indexed by a hash that is linear in the cell, so a
// vote costs one subtraction, and the memory follows the number of cells instead of their bounding
// box.

#include "core/map/voxel.hpp"

namespace voxreg::core {

/// Divides the directions of normals into square bins on an octahedron's upper half. Opposite
/// directions share a bin.
template <uint32_t kSide>
struct DirectionBins {
  static constexpr uint32_t kCount = kSide * kSide;

  [[nodiscard]] VOXREG_HD static uint32_t of(Vec3f n) {
    const float scale = std::copysign(0.5F * kSide, n.z) /
                        larger(std::fabs(n.x) + std::fabs(n.y) + std::fabs(n.z), 1e-6F);
    const auto index = [scale](float along) {
      return static_cast<uint32_t>(
          smaller(larger(along * scale + 0.5F * kSide, 0.0F), kSide - 1.0F));
    };
    return index(n.x + n.y) * kSide + index(n.x - n.y);
  }

  [[nodiscard]] VOXREG_HD static Vec3f centre(uint32_t bin) {
    const uint32_t row = bin / kSide;
    const float u = (static_cast<float>(row) + 0.5F) / kSide - 0.5F;
    const float v = (static_cast<float>(bin % kSide) + 0.5F) / kSide - 0.5F;
    const Vec3f n{u + v, u - v, 1 - std::fabs(u + v) - std::fabs(u - v)};
    return n * inverse_root(dot(n, n));
  }
};

/// These are about 18 degrees wide.
using NormalBins = DirectionBins<8>;
using FineBins = DirectionBins<40>;

/// A small piece of surface.
struct Surfel {
  Vec3f position;
  VoxelAxis axis;
  std::uint16_t bin;  ///< Of the axis, in `NormalBins`.
  std::uint16_t fine_bin;
};

struct VoxelsAsSurfels {
  const Key* keys;
  const Gaussian* gaussians;
  float inverse_resolution;
  Surfel* surfels;  ///< Their positions are in voxels, from the lowest corner of the grid's anchor.

  VOXREG_HD void operator()(uint32_t voxel) const {
    const Gaussian& gaussian = gaussians[voxel];
    surfels[voxel] = {
        cell_of(keys[voxel]).as<float>() + all(0.5F) + gaussian.mean * inverse_resolution,
        gaussian.axis, static_cast<std::uint16_t>(NormalBins::of(gaussian.axis.vector())),
        static_cast<std::uint16_t>(FineBins::of(gaussian.axis.vector()))};
  }
};

/// The hash of a difference of cells is the difference of their hashes. Use its top bits.
VOXREG_HD uint32_t linear_hash(Vec3i cell) {
  const Vec3<uint32_t> u = cell.as<uint32_t>();
  return u.x * 0xD1B54A33U + u.y * 0xABC98389U + u.z * 0x8CB92BA7U;
}

/// For each bin of normals, the target's cells that hold a surface of about that direction.
struct CellLists {
  const uint32_t*
      starts;  ///< Where each bin's list starts in `hashes`, and then the last one's end.
  const uint32_t* hashes;
};

/// What the two steps of a vote share. Element i of either is one lane's share of one surfel's
/// votes at one rotation.
struct Ballot {
  const Surfel* surfels;  ///< The source's. Positions are in cells, from the source's pivot.
  const Mat3f* rotations;
  CellLists lists;
  uint32_t* counters;  ///< 2^`bits` for each rotation. They start at -1.
  uint32_t bits;
  uint32_t surfel_count;
  uint32_t lanes;

  /// The cell in which `rotation` puts a surfel, if the pivot is at the centre of cell 0.
  [[nodiscard]] VOXREG_HD static Vec3i cell_at(const Mat3f& rotation, const Surfel& surfel) {
    return floor(rotation * surfel.position + all(0.5F)).as<int32_t>();
  }

  /// Calls `visit(counter, entry)` for each vote of element `i`. `entry` is the place in the lists.
  template <typename Visit>
  VOXREG_HD void for_each_vote(uint32_t i, const Visit& visit) const {
    const uint32_t which = i / lanes / surfel_count;
    const Mat3f rotation = rotations[which];
    const Surfel surfel = surfels[i / lanes % surfel_count];
    const uint32_t own = linear_hash(cell_at(rotation, surfel));
    const uint32_t bin = NormalBins::of(rotation * surfel.axis.vector());
    uint32_t* table = counters + (uint64_t{which} << bits);
#ifdef __CUDA_ARCH__
#pragma unroll 8  // So that several votes wait for memory at once.
#endif
    for (uint32_t entry = lists.starts[bin] + i % lanes, end = lists.starts[bin + 1]; entry < end;
         entry += lanes)
      visit(table + ((lists.hashes[entry] - own) >> (32 - bits)), entry);
  }
};

struct CastVotes {
  Ballot ballot;

  VOXREG_HD void operator()(uint32_t i) const {
    ballot.for_each_vote(i, [](uint32_t* counter, uint32_t /*entry*/) { atomic_add(counter, 1U); });
  }
};

/// A number of votes and its entry, in a word that is smaller for more votes, and then for an
/// earlier entry. With every bit set it has no votes.
struct Peak {
  uint64_t word;

  [[nodiscard]] VOXREG_HD static Peak of(uint32_t votes, uint32_t entry) {
    return {uint64_t{~votes} << 32U | entry};
  }
  [[nodiscard]] VOXREG_HD uint32_t votes() const { return ~static_cast<uint32_t>(word >> 32U); }
  [[nodiscard]] VOXREG_HD uint32_t entry() const {
    return votes() > 0 ? static_cast<uint32_t>(word) : 0;
  }
};

/// Finds the most popular of each surfel's votes. Its entry gives the translation, which the hash
/// alone does not. The lanes are dealt out to several peaks, so they also find lesser ones.
struct FindPeaks {
  Ballot ballot;
  Peak* peaks;    ///< They start with no votes.
  uint32_t each;  ///< Per surfel and rotation. It divides the lanes.

  VOXREG_HD void operator()(uint32_t i) const {
    uint32_t most = 0;
    uint32_t best = kNone;
    ballot.for_each_vote(i, [&](const uint32_t* counter, uint32_t entry) {
      if (*counter + 1 > most) most = *counter + 1, best = entry;
    });
    atomic_min(&peaks[i / ballot.lanes * each + i % each].word, Peak::of(most, best).word);
  }
};

}  // namespace voxreg::core
