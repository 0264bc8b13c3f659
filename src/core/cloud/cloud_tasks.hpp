#pragma once

// The element-wise steps from input points to a prepared cloud.

#include "core/cloud/point_input.hpp"
#include "core/spatial/hash_table.hpp"

namespace voxreg::core {

/// Stratified sampling: finds one usable point in each of `strata` equal parts of the input. The
/// pivot, grid anchor and sort range come from the samples' medians, which are robust to outliers.
struct SampleInput {
  static constexpr uint32_t kMaxTries = 32;

  PointInput input;
  uint32_t strata;
  Vec3d* samples;  ///< Infinite where none was found.

  VOXREG_HD void operator()(uint32_t stratum) const {
    const auto begin = static_cast<uint32_t>(uint64_t{input.size} * stratum / strata);
    const auto size = static_cast<uint32_t>(uint64_t{input.size} * (stratum + 1) / strata) - begin;
    // A pseudo-random start keeps the samples from all lying in one column of an organised scan.
    const uint32_t start = HashTable::hash(stratum) >> 1U;
    Vec3d point{};
    for (uint32_t step = 0; step < smaller(size, kMaxTries); ++step) {
      if (input.read(begin + (start + step * larger(size / kMaxTries, 1U)) % size, point) ==
          kKept) {
        samples[stratum] = point;
        return;
      }
    }
    samples[stratum] = all(kDoubleInfinity);
  }
};

/// The fallback sampler for an input that is mostly unusable: takes every `step`-th usable point.
struct SampleUsable {
  PointInput input;
  uint32_t step;
  Vec3d* samples;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const { return input.classify(i); }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    if (rank % step == 0) samples[rank / step] = input.position(i);
  }
};

/// A stream compaction that copies the usable points, relative to `origin`, and their attributes.
struct KeepUsable {
  PointInput input;
  Vec3d origin;
  Point* points;
  float* attributes;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const { return input.classify(i); }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    points[rank] = {(input.position(i) - origin).as<float>(), input.input_index(i)};
    for (uint32_t which = 0; which < input.attribute_count; ++which) {
      attributes[std::size_t{rank} * input.attribute_count + which] = input.attribute(i, which);
    }
  }
};

/// Copies usable points and their attributes, as one part of a larger cloud.
struct GatherPoints {
  PointInput input;
  Point* points;
  float* attributes;

  VOXREG_HD void operator()(uint32_t i) const {
    points[i] = {input.position(i).as<float>(), i};
    for (uint32_t k = 0; k < input.attribute_count; ++k)
      attributes[uint64_t{i} * input.attribute_count + k] = input.attribute(i, k);
  }
};

/// Converts query points to floats relative to `origin`. Unusable queries become infinite.
struct ReadQueries {
  PointInput input;
  Vec3d origin;
  Point* points;

  VOXREG_HD void operator()(uint32_t i) const {
    Vec3d point{};
    const Outcome outcome = input.read(i, point);
    const bool usable = outcome == kKept || (outcome == kOutOfRange && within(point, 1e38));
    points[i] = {usable ? (point - origin).as<float>() : all(kInfinity), i};
  }
};

}  // namespace voxreg::core
