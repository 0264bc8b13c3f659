#pragma once

// The element-wise steps of the outlier filters and of normals.

#include "core/cloud/point_input.hpp"
#include "core/math/covariance.hpp"

namespace voxreg::core {

struct alignas(16) Normal {
  Vec3f direction;
  float curvature;
};

/// What a cloud holds for each point. All but `points` may be null.
struct PointArrays {
  Point* points;
  float* attributes;
  Normal* normals;
  Sym3* covariances;
};

/// A stream compaction that copies the points whose score is at most `limit`.
struct KeepScored {
  const float* scores;
  double limit;
  uint32_t attribute_count;
  PointArrays from;
  PointArrays to;

  [[nodiscard]] VOXREG_HD Outcome classify(uint32_t i) const {
    return scores[i] <= limit ? kKept : kFiltered;
  }

  VOXREG_HD void emit(uint32_t i, uint32_t rank) const {
    to.points[rank] = from.points[i];
    if (from.normals != nullptr) to.normals[rank] = from.normals[i];
    if (from.covariances != nullptr) to.covariances[rank] = from.covariances[i];
    for (uint32_t which = 0; which < attribute_count; ++which) {
      to.attributes[std::size_t{rank} * attribute_count + which] =
          from.attributes[std::size_t{i} * attribute_count + which];
    }
  }
};

struct ScoreSums {
  double scores;
  double squares;
};

/// Sums scores and their squares in fixed chunks, so that the summation order is deterministic.
struct SumScores {
  static constexpr uint32_t kChunk = 64;

  const float* scores;
  uint32_t size;
  ScoreSums* sums;  ///< Per chunk.

  VOXREG_HD void operator()(uint32_t chunk) const {
    ScoreSums sum{};
    for (uint32_t i = chunk * kChunk; i < smaller((chunk + 1) * kChunk, size); ++i) {
      const double score = scores[i];
      sum = {sum.scores + score, sum.squares + score * score};
    }
    sums[chunk] = sum;
  }
};

/// Finds each normal from a raw covariance, and then regularises that covariance.
struct DeriveNormals {
  const Point* points;
  const float* neighbor_counts;
  Vec3d viewpoint;  ///< Relative to the cloud's origin.
  Regularizer regularize;
  Sym3* covariances;
  Normal* normals;

  VOXREG_HD void operator()(uint32_t i) const {
    const SymmetricEigen spectrum = decompose(neighbor_counts[i] > 0 ? covariances[i] : Sym3{});
    covariances[i] = regularize(spectrum);
    if (neighbor_counts[i] < 3) {
      normals[i] = {all(kNan), kNan};
      return;
    }
    const Vec3f values = at_least(spectrum.values, 0.0F);
    const Vec3f smallest = mark_smallest(values, 1.0F, 0.0F);
    const Vec3f direction = smallest * spectrum.vectors;
    const float sum = values.x + values.y + values.z;
    const Vec3d sight = viewpoint - points[i].position.as<double>();
    normals[i] = {dot(sight, direction.as<double>()) < 0 ? direction * -1.0F : direction,
                  sum > 0 ? dot(values, smallest) / sum : 0.0F};
  }
};

/// Copies out the points' tags, so that a download need not bring the points too.
struct CopyTags {
  const Point* points;
  int32_t* tags;

  VOXREG_HD void operator()(uint32_t i) const { tags[i] = static_cast<int32_t>(points[i].tag); }
};

}  // namespace voxreg::core
