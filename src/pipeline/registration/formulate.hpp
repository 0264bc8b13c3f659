#pragma once

// Step one of a registration: turns targets, sources and options into problems for the solver.

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "pipeline/map/map.hpp"

namespace voxreg::detail {

/// A target and a source to register. All three parts must outlive what is made from them.
struct Pairing {
  const Map* map;      ///< The target, if it is a map. Its method and grid override `options`.
  const Cloud* cloud;  ///< The target, if `map` is null.
  const Cloud* source;
  const Options* options;  ///< With every size set.
};

/// A motion that the scene does not see, in the tangent space of `core::Sums`.
struct FreeDirection {
  Vector6 step;    ///< It moves the matched surfaces by one unit of length.
  Vector6 normal;  ///< Its product with a motion is how many such steps that motion holds.
};

/// A `core::Problem`, the solver's settings for it, and the buffers that it points into. A copy
/// shares the buffers, so a variant with other settings is cheap.
struct Formulation {
  Pairing pairing{};  ///< For a voxel method `map` is always set, to `built_map` if need be.
  /// Why there is nothing to solve. If this is set, `problem` and `settings` are not.
  std::optional<Status> refusal;
  PointCounts target_points;
  PointCounts source_points;
  core::Vec3d centre{};  ///< The source's pivot, in the source's frame.

  core::Problem problem{};
  core::SolverSettings settings{};  ///< Their pointer to the constraints is set while solving.
  core::Constraints constraints{};
  /// Set once they are known, so that they are not looked for again.
  std::optional<std::vector<FreeDirection>> free_directions;
  Reduction reduction = Reduction::Thrust;
  const Tree* tree = nullptr;  ///< The target's, for the nearest-point methods.

  std::shared_ptr<const Options> own_options;  ///< What `pairing` points to, if no caller has it.
  std::shared_ptr<const Map> built_map;
  SharedBuffer<core::Point> voxel_points;
  SharedBuffer<core::Sym3> voxel_covariances;
  SharedBuffer<core::NeighborRank> matches;
  std::shared_ptr<LazyValue> reference_map = std::make_shared<LazyValue>();  ///< For support.

  [[nodiscard]] const SolverOptions& options() const { return pairing.options->solver; }
  [[nodiscard]] bool is_locked() const {
    return std::count(constraints.locked, constraints.locked + 6, true) > 0;
  }
};

/// The maps of clouds, built for one call.
using BuiltMaps = std::map<const Cloud*, std::shared_ptr<const Map>>;

/// Builds the maps that the pairings need of their clouds. Those must all have the same options.
BuiltMaps maps_for(CallScope& call, const std::vector<Pairing>& pairings);

/// Also builds the trees and covariances that the problem needs and, unless they are given, its
/// maps.
Formulation formulate(CallScope& call, const Pairing& pairing, const BuiltMaps* maps = nullptr);

/// Makes a voxel problem use only every n-th source point, so that about `points` remain.
void use_about(std::uint32_t points, Formulation& problem);

/// About how far apart two poses put the source's points.
double separation(const Formulation& problem, const core::PivotPose& a, const core::PivotPose& b);

}  // namespace voxreg::detail
