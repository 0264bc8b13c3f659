#pragma once

#include <optional>

#include "pipeline/map/map.hpp"

namespace voxreg::detail {

/// A `core::Problem` with what it needs kept alive. It refers to its target and its source.
struct Formulation {
  /// Why there is nothing to solve. If set, only the counts and `centre` are.
  std::optional<Status> refusal;
  PointCounts target_points;
  PointCounts source_points;
  core::Vec3d centre{};  ///< The source's pivot, in the source's frame.
  core::Sym3 spread{};   ///< The source's.

  core::Problem problem{};
  core::SolverSettings settings{};
  /// Always there; `settings` point to them if they constrain anything.
  std::unique_ptr<core::Constraints> constraints = std::make_unique<core::Constraints>();
  const Tree* tree = nullptr;  ///< The target's, for the nearest-point methods.

  Buffer<core::Point> voxel_points;
  Buffer<core::Sym3> voxel_covariances;
  Buffer<core::NeighborRank> matches;
};

/// Whether `method` reads the covariances of its target's points, or of its source's.
bool needs_target_covariances(Method method);
bool needs_source_covariances(Method method);

Formulation set_up(CallScope& call, const Map& target, const Cloud& source,
                   const SolverOptions& options);

/// `method` is a nearest-point method.
Formulation set_up(CallScope& call, const Cloud& target, const Cloud& source, Method method,
                   const SolverOptions& options);

}  // namespace voxreg::detail
