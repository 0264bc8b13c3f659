#include "pipeline/registration/formulate.hpp"

#include <algorithm>
#include <cmath>

#include <voxreg/detail/poses.hpp>

#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::squared_length;

// Thresholds are shares of the problem's length scale. For the voxel methods that is the
// resolution, or half the source's radius if that is less. For the others it is a tenth of that
// radius.
constexpr double kScaleOfRadius = 0.1;
constexpr double kJitterOfScale = 0.01;
/// Beyond this many radii nothing is a nearest point, so that neither a stray point nor a target
/// that is nowhere near can pull the pose.
constexpr double kFarthestOfRadius = 4.0;
constexpr double kLongestArmOfRadius = 30.0;
constexpr double kFarOriginOfRadius = 50.0;
/// With fewer voxel means than this, a rotation is undetermined.
constexpr std::uint32_t kMinVoxels = 3;

void choose_constraints(Formulation& made, const SolverOptions& options) {
  const Locks& locks = options.locks;
  core::Constraints& constraints = made.constraints;
  // An origin this far away is a survey's datum and no sensor. The slightest turn would move it.
  const bool far_origin = to_eigen(made.centre).norm() > kFarOriginOfRadius * made.settings.radius;
  constraints = {made.centre * -1.0,
                 far_origin ? core::Vec3d{} : made.centre * -1.0,
                 {locks.roll, locks.pitch, locks.yaw, locks.x, locks.y, locks.z},
                 0,
                 {},
                 false,
                 {},
                 {},
                 {}};
  if (options.prior && !options.prior->covariance) {  // That kind is fused after the solve.
    const core::PivotPose origin = about_pivot(options.prior->T_target_source, {});
    constraints.has_prior = true;
    constraints.prior_rotation = origin.rotation;
    constraints.prior_origin = origin.position;
    Eigen::Map<Matrix6>(constraints.prior_information[0]) = options.prior->information;
  }
}

/// Fills in what is the same for both kinds of target.
void add_source(CallScope& call, Formulation& made, Method method, double scale,
                bool target_too_small) {
  const Cloud& source = *made.pairing.source;
  const SolverOptions& options = made.options();
  const bool with_covariances = traits_of(method).source_covariances;
  if (target_too_small || source.size() < min_cloud_points(source, with_covariances)) {
    made.refusal = Status::TooFewPoints;
    return;
  }
  core::Problem& problem = made.problem;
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
  problem.factor.fit_squared = squared_length(traits_of(method).fit_tolerance * scale);
  made.settings = {options.optimizer == Optimizer::LevenbergMarquardt,
                   options.max_iterations,
                   options.translation_tolerance,
                   options.rotation_tolerance,
                   source.radius,
                   static_cast<float>(kJitterOfScale * scale)};
  choose_constraints(made, options);
}

void choose_offsets(core::Problem& problem, const Map& map, const SolverOptions& options) {
  const Neighbors neighbors =
      options.neighbors == Neighbors::Auto ? traits_of(map.method).neighbors : options.neighbors;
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

bool voxelizes_source(Method method, const SolverOptions& options) {
  return traits_of(method).voxelizes_source && options.voxelize_source;
}

/// Replaces the source's points by the voxels of its `map`.
void voxelize_source(Engine& engine, Formulation& made, const Map& map) {
  made.source_points = map.counts;
  made.voxel_points = allocate_shared<core::Point>(engine, map.size());
  made.voxel_covariances = allocate_shared<core::Sym3>(engine, map.size());
  engine.run(map.size(), core::VoxelsAsPoints{
                             map.grid, map.voxels.keys.data(), map.gaussians.data(), made.centre,
                             made.voxel_points->data(), made.voxel_covariances->data()});
  made.problem.points = made.voxel_points->data();
  made.problem.covariances = made.voxel_covariances->data();
  made.problem.size = map.size();
  made.problem.pivot = {};  // The means are stored relative to the pivot, to keep their precision.
  made.problem.points_are_voxels = true;
  if (map.size() < kMinVoxels) made.refusal = Status::SparseVoxels;
}

/// `built` has maps with the target's options, which may include the source's.
void match_voxels(CallScope& call, Formulation& made, const BuiltMaps& built) {
  const Map& target = *made.pairing.map;
  const Cloud& source = *made.pairing.source;
  const SolverOptions& options = made.options();
  const double resolution = target.options.resolution;
  add_source(call, made, target.method, std::min(resolution, 0.5 * source.radius),
             target.size() == 0 || target.counts.used < target.min_cloud_points);
  made.target_points = target.counts;
  if (!made.refusal && target.size() < kMinVoxels) made.refusal = Status::SparseVoxels;
  if (made.refusal) return;

  core::Problem& problem = made.problem;
  problem.by_voxels = true;
  problem.voxels = {target.view(),
                    static_cast<float>(resolution),
                    static_cast<float>(1.0 / resolution),
                    {},
                    std::sqrt(static_cast<float>(options.max_weight_points))};
  choose_offsets(problem, target, options);
  problem.factor.cauchy_squared = squared_length(resolution);
  if (traits_of(target.method).ndt_score)
    choose_score(problem.factor, options.outlier_ratio, resolution);
  if (!voxelizes_source(target.method, options)) return;
  if (const auto found = built.find(&source); found != built.end()) {
    voxelize_source(call.engine(), made, *found->second);
  } else {
    voxelize_source(call.engine(), made,
                    build_map(call, source, target.method, target.options, Lifetime::OneCall));
  }
}

void match_nearest_points(CallScope& call, Formulation& made, Method method) {
  const Cloud& target = *made.pairing.cloud;
  const Cloud& source = *made.pairing.source;
  const bool with_covariances = traits_of(method).target_covariances;
  const double scale = kScaleOfRadius * source.radius;
  add_source(call, made, method, scale, target.size() < min_cloud_points(target, with_covariances));
  made.target_points = target.counts;
  if (made.refusal) return;

  core::Problem& problem = made.problem;
  problem.factor.gate_squared = squared_length(scale);
  problem.factor.limit_squared =
      std::min(problem.factor.limit_squared, squared_length(kFarthestOfRadius * source.radius));
  made.tree = &tree_of(call, target);
  made.matches = allocate_shared<core::NeighborRank>(call.engine(), 2 * std::size_t{source.size()});
  problem.nearest = {made.tree->view,
                     with_covariances ? covariances_of(call, target).data() : nullptr,
                     target.origin,
                     {made.matches->data(), made.matches->data() + source.size()}};
}

bool needs_target_map(const Pairing& pairing) {
  return pairing.map == nullptr && uses_voxel_map(pairing.options->method);
}

/// Builds the maps of one pairing, and meanwhile finds the source's covariances.
BuiltMaps own_maps(CallScope& call, const Pairing& pairing) {
  const MethodTraits traits = traits_of(pairing.options->method);
  // What the maps read cannot be left to `beside`. The source may share the target's covariances.
  if (traits.target_covariances) covariances_of(call, *pairing.cloud);
  if (traits.source_covariances && !traits.voxelizes_source)
    call.engine().beside(pairing.source->size(), [&] { covariances_of(call, *pairing.source); });
  BuiltMaps maps = maps_for(call, {pairing});
  call.engine().join();
  return maps;
}

}  // namespace

BuiltMaps maps_for(CallScope& call, const std::vector<Pairing>& pairings) {
  BuiltMaps maps;
  std::vector<const Cloud*> clouds;
  const auto list = [&](const Cloud* cloud) {
    if (maps.emplace(cloud, nullptr).second) clouds.push_back(cloud);
  };
  for (const Pairing& pairing : pairings) {
    if (!needs_target_map(pairing)) continue;
    list(pairing.cloud);
    if (voxelizes_source(pairing.options->method, pairing.options->solver)) list(pairing.source);
  }
  if (clouds.empty()) return maps;
  const Options& options =
      *std::find_if(pairings.begin(), pairings.end(), needs_target_map)->options;
  std::vector<Map> built = build_maps(call, clouds, options.method, options.map, Lifetime::OneCall);
  for (std::size_t i = 0; i < clouds.size(); ++i)
    maps[clouds[i]] = std::make_shared<Map>(std::move(built[i]));
  return maps;
}

Formulation formulate(CallScope& call, const Pairing& pairing, const BuiltMaps* maps) {
  const Options& options = *pairing.options;
  Formulation made;
  made.pairing = pairing;
  made.source_points = pairing.source->counts;
  made.centre = pairing.source->centre();
  made.reduction = options.solver.reduction;
  if (needs_target_map(pairing)) {
    const BuiltMaps own = maps == nullptr ? own_maps(call, pairing) : BuiltMaps();
    const BuiltMaps& built = maps == nullptr ? own : *maps;
    made.built_map = built.at(pairing.cloud);
    made.pairing.map = made.built_map.get();
    match_voxels(call, made, built);
  } else if (pairing.map != nullptr) {
    match_voxels(call, made, {});
  } else {
    match_nearest_points(call, made, options.method);
  }
  return made;
}

void use_about(std::uint32_t points, Formulation& problem) {
  problem.problem.stride = std::max(problem.problem.size / points, 1U);
  problem.problem.size /= problem.problem.stride;
}

double separation(const Formulation& problem, const core::PivotPose& a, const core::PivotPose& b) {
  return pose_distance(about_origin(a, {}), about_origin(b, {})).at(problem.settings.radius);
}

}  // namespace voxreg::detail
