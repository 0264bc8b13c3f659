#include "engine/cpu/point_sums.hpp"

#include <algorithm>
#include <utility>

#include "engine/cpu/simd.hpp"

namespace voxreg::cpu {

namespace {

using core::Vec3f;
using std::uint32_t;

/// Symmetric matrices as a structure of arrays, so that a loop over them vectorises.
struct Matrices {
  float entries[6][kSumChunk];

  [[nodiscard]] core::Sym3 operator[](std::size_t i) const {
    const auto& e = entries;
    return {e[0][i], e[1][i], e[2][i], e[3][i], e[4][i], e[5][i]};
  }
  void set(std::size_t i, const core::Sym3& a) {
    auto& e = entries;
    e[0][i] = a.xx, e[1][i] = a.xy, e[2][i] = a.xz, e[3][i] = a.yy, e[4][i] = a.yz, e[5][i] = a.zz;
  }
};

/// Pairs of a point and a voxel that are not added yet.
struct Matches {
  std::size_t size = 0;
  core::PointQuadratic* quadratics[kSumChunk];
  Vec3f residuals[kSumChunk];
  float weights[kSumChunk];
  Matrices targets;
  Matrices sources;  ///< In the source's axes.

  void add_all(const core::Factor& factor, const core::Mat3f rotation) {
    const std::size_t count = std::exchange(size, 0);
    Matrices information;
    for (std::size_t i = 0; i < count; ++i)
      information.set(i, inverse(targets[i] + rotated(sources[i], rotation)));
    for (std::size_t i = 0; i < count; ++i)
      factor.add(*quadratics[i], residuals[i], information[i], weights[i]);
  }
};

/// The same sums for a voxel method, with many lookups first and then their arithmetic. A lookup's
/// branches cannot be predicted, and would keep the work of several points from overlapping.
core::Sums sum_in_stages(const core::Problem& problem, const core::FloatPose& frame, uint32_t begin,
                         uint32_t count) {
  Vec3f arms[kSumChunk];
  core::PointQuadratic quadratics[kSumChunk];
  for (uint32_t i = 0; i < count; ++i) {
    arms[i] = frame.place.arm(problem.source(begin + i).point.position);
    quadratics[i] = {};
  }
  Matches matches;
  for (uint32_t i = 0; i < count; ++i) {
    const auto list = [&](Vec3f residual, const core::Sym3& target, float weight) {
      if (matches.size == kSumChunk) matches.add_all(problem.factor, frame.place.rotation);
      const std::size_t at = matches.size++;
      matches.quadratics[at] = quadratics + i;
      matches.residuals[at] = residual;
      matches.weights[at] = weight;
      matches.targets.set(at, target);
      matches.sources.set(at, problem.source(begin + i).covariance);
    };
    if (!problem.is_outlier(arms[i])) problem.voxels.for_each_voxel(frame, arms[i], {}, list);
  }
  matches.add_all(problem.factor, frame.place.rotation);
  core::Sums sums{};
  for (uint32_t i = 0; i < count; ++i)
    sums += expand(quadratics[i], arms[i], problem.points_in(problem.source(begin + i).point), 0);
  return sums;
}

}  // namespace

core::Sums sum_chunk(const core::Problem& problem, const core::Pass& pass, uint32_t begin) {
  const uint32_t count = std::min(kSumChunk, problem.size - begin);
  core::Sums result;
  with_simd([&] {
    core::Sums sums{};
    if (problem.by_voxels && !pass.compare) {
      sums = sum_in_stages(problem, pass.frame, begin, count);
    } else {
      for (uint32_t i = begin; i < begin + count; ++i) sums += core::point_terms(problem, pass, i);
    }
    result = sums;
  });
  return result;
}

}  // namespace voxreg::cpu
