#include "pipeline/registration/formulate.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::squared_length;

// Lengths that judge a match follow the problem's scale: for the voxel methods the resolution, or
// half the source's radius if that is less; for the nearest-point methods a tenth of that radius.
constexpr double kScaleOfRadius = 0.1;
constexpr double kFitOfScale = 0.1;
constexpr double kIcpFitOfScale = 0.5;  // With no surface, the gaps between points count too.
constexpr double kJitterOfScale = 0.01;
/// Beyond this many radii nothing is a nearest point, so that neither a stray point nor a target
/// that is nowhere near can pull the pose.
constexpr double kFarthestOfRadius = 4.0;
constexpr double kLongestArmOfRadius = 30.0;
/// Fewer means cannot fix a rotation.
constexpr std::uint32_t kMinVoxels = 3;

void choose_constraints(Formulation& setup, const SolverOptions& options) {
  const Locks& locks = options.locks;
  core::Constraints& constraints = *setup.constraints;
  constraints = {setup.centre * -1.0,
                 {locks.roll, locks.pitch, locks.yaw, locks.x, locks.y, locks.z},
                 0,
                 {},
                 false,
                 {},
                 {},
                 {}};
  if (options.prior) {
    const core::PivotPose origin = about_pivot(options.prior->T_target_source, {});
    constraints.has_prior = true;
    constraints.prior_rotation = origin.rotation;
    constraints.prior_origin = origin.position;
    Eigen::Map<Matrix6>(constraints.prior_information[0]) = options.prior->information;
  }
  const bool locked = std::count(constraints.locked, constraints.locked + 6, true) > 0;
  if (locked || constraints.has_prior) setup.settings.constraints = &constraints;
}

/// What does not depend on the kind of target.
Formulation set_up_source(CallScope& call, const Cloud& source, Method method,
                          const SolverOptions& options, double scale, bool target_too_small) {
  Formulation setup;
  setup.source_points = source.counts;
  setup.centre = source.centre();
  setup.spread = source.spread;
  const bool with_covariances = needs_source_covariances(method);
  if (target_too_small || source.size() < min_cloud_points(source, with_covariances)) {
    setup.refusal = Status::TooFewPoints;
    return setup;
  }
  core::Problem& problem = setup.problem;
  problem.points = source.points->data();
  problem.covariances = with_covariances ? covariances_of(call, source).data() : nullptr;
  problem.size = source.size();
  problem.stride = 1;
  problem.pivot = source.pivot;
  problem.longest_arm_squared = squared_length(kLongestArmOfRadius * source.radius);
  problem.factor.method = method;
  problem.factor.kernel = {options.kernel, squared_length(options.kernel_width)};
  problem.factor.limit_squared = squared_length(options.max_correspondence_distance);
  problem.factor.gate_squared = core::kInfinity;
  problem.factor.fit_squared =
      squared_length((method == Method::Icp ? kIcpFitOfScale : kFitOfScale) * scale);
  setup.settings = {options.optimizer == Optimizer::LevenbergMarquardt,
                    options.max_iterations,
                    options.translation_tolerance,
                    options.rotation_tolerance,
                    source.radius,
                    static_cast<float>(kJitterOfScale * scale)};
  choose_constraints(setup, options);
  return setup;
}

void choose_offsets(core::Problem& problem, const Map& map, const SolverOptions& options) {
  Neighbors neighbors = options.neighbors;
  if (neighbors == Neighbors::Auto) {
    neighbors = map.method == Method::Vgicp ? Neighbors::Direct1 : Neighbors::Direct7;
  }
  const double cells = options.radius / map.options.resolution;
  core::Offsets& offsets = problem.voxels.offsets;
  if (neighbors == Neighbors::Radius) {
    // The mean may lie anywhere in its cell, and the point anywhere in its own.
    const double farthest = cells + std::sqrt(3.0);
    offsets.reach = static_cast<int>(std::ceil(cells));
    offsets.limit_squared = static_cast<int>(farthest * farthest);
    problem.factor.limit_squared =
        std::min(problem.factor.limit_squared, squared_length(options.radius));
  } else if (neighbors == Neighbors::CellRadius) {
    constexpr double kRounding = 1e-6;
    offsets.reach = static_cast<int>(cells + kRounding);
    offsets.limit_squared = static_cast<int>(cells * cells + kRounding);
  } else {
    offsets.reach = neighbors == Neighbors::Direct1 ? 0 : 1;
    offsets.limit_squared = neighbors == Neighbors::Direct27 ? 3 : offsets.reach;
  }
}

/// Fits a Gaussian to a mixture of a normal and a uniform density: equation 6.8 of Magnusson, "The
/// three-dimensional normal-distributions transform" (2009), with PCL's constants.
void choose_score(core::Factor& factor, double outlier_ratio, double resolution) {
  const double normal_to_uniform =
      10.0 * (1.0 - outlier_ratio) * std::pow(resolution, 3) / outlier_ratio;
  const double height = std::log1p(normal_to_uniform);
  factor.score_height = static_cast<float>(height);
  factor.score_decay =
      static_cast<float>(-2.0 * std::log(std::log1p(normal_to_uniform * std::exp(-0.5)) / height));
}

/// Replaces the source's points by its voxels, on a grid like the target's.
void voxelize_source(CallScope& call, Formulation& setup, const Cloud& source, const Map& target) {
  Engine& engine = call.engine();
  const Map map = build_map(call, source, target.method, target.options);
  setup.source_points = map.counts;
  setup.voxel_points = engine.allocate<core::Point>(map.size());
  setup.voxel_covariances = engine.allocate<core::Sym3>(map.size());
  engine.run(map.size(), core::VoxelsAsPoints{
                             map.grid, map.voxels.keys.data(), map.gaussians.data(), setup.centre,
                             setup.voxel_points.data(), setup.voxel_covariances.data()});
  setup.problem.points = setup.voxel_points.data();
  setup.problem.covariances = setup.voxel_covariances.data();
  setup.problem.size = map.size();
  setup.problem.pivot = {};  // They count from it, so that they lose nothing far from the origin.
  setup.problem.points_are_voxels = true;
  if (map.size() < kMinVoxels) setup.refusal = Status::SparseVoxels;
}

}  // namespace

bool needs_target_covariances(Method method) {
  return needs_source_covariances(method) || method == Method::PlaneIcp;
}

bool needs_source_covariances(Method method) {
  return method == Method::Vgicp || method == Method::Gicp;
}

Formulation set_up(CallScope& call, const Map& target, const Cloud& source,
                   const SolverOptions& options) {
  const double resolution = target.options.resolution;
  Formulation setup =
      set_up_source(call, source, target.method, options, std::min(resolution, 0.5 * source.radius),
                    target.size() == 0 || target.counts.used < target.min_cloud_points);
  setup.target_points = target.counts;
  if (!setup.refusal && target.size() < kMinVoxels) setup.refusal = Status::SparseVoxels;
  if (setup.refusal) return setup;

  core::Problem& problem = setup.problem;
  problem.by_voxels = true;
  problem.voxels = {target.view(),
                    static_cast<float>(resolution),
                    static_cast<float>(1.0 / resolution),
                    {},
                    std::sqrt(static_cast<float>(options.max_weight_points))};
  choose_offsets(problem, target, options);
  problem.factor.cauchy_squared = squared_length(resolution);
  if (target.method == Method::Ndt) choose_score(problem.factor, options.outlier_ratio, resolution);
  if (target.method == Method::NdtD2d && options.voxelize_source) {
    voxelize_source(call, setup, source, target);
  }
  return setup;
}

Formulation set_up(CallScope& call, const Cloud& target, const Cloud& source, Method method,
                   const SolverOptions& options) {
  const bool with_covariances = needs_target_covariances(method);
  const double scale = kScaleOfRadius * source.radius;
  Formulation setup = set_up_source(call, source, method, options, scale,
                                    target.size() < min_cloud_points(target, with_covariances));
  setup.target_points = target.counts;
  if (setup.refusal) return setup;

  core::Problem& problem = setup.problem;
  problem.factor.gate_squared = squared_length(scale);
  problem.factor.limit_squared =
      std::min(problem.factor.limit_squared, squared_length(kFarthestOfRadius * source.radius));
  setup.tree = &tree_of(call, target);
  setup.matches = call.engine().allocate<core::NeighborRank>(2 * std::size_t{source.size()});
  problem.nearest = {setup.tree->view,
                     with_covariances ? covariances_of(call, target).data() : nullptr,
                     target.origin,
                     {setup.matches.data(), setup.matches.data() + source.size()}};
  return setup;
}

}  // namespace voxreg::detail
