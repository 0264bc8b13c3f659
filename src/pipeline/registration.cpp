#include "pipeline/registration.hpp"

#include <algorithm>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::Totals;

Totals run_pass(Engine& engine, const Setup& setup, const core::Pass& pass) {
  if (setup.tree != nullptr) engine.search(*setup.tree, setup.problem.search_at(pass.frame));
  return engine.reduce(setup.problem, pass);
}

core::SolverState optimize(Engine& engine, const Setup& setup, const Pose& guess,
                           const SolverOptions& options) {
  auto state = core::SolverState::start(about_pivot(guess, setup.centre), options.initial_damping);
  if (options.reduction == Reduction::Fused &&
      engine.solve_fused(setup.problem, setup.settings, state)) {
    return state;
  }
  while (!state.finished) {
    const core::Pass pass = core::next_pass(setup.problem, state, setup.settings);
    core::advance(state, run_pass(engine, setup, pass), setup.settings);
  }
  return state;
}

/// Sums taken at `pose`, in the public tangent space.
Linearization to_public(const Totals& totals, const core::PivotPose& pose, const Setup& setup) {
  const double* values = totals.values;
  Matrix6 hessian;
  for (int row = 0; row < 6; ++row) {
    for (int column = 0; column < 6; ++column) hessian(row, column) = totals.hessian(row, column);
  }
  // A public tangent (w, v) turns the source by R w, and moves its pivot c by R (v + w x c).
  const Eigen::Matrix3d rotation = to_eigen(pose.rotation);
  Matrix6 to_core = Matrix6::Zero();
  to_core.topLeftCorner<3, 3>() = rotation;
  to_core.bottomRightCorner<3, 3>() = rotation;
  for (int axis = 0; axis < 3; ++axis) {
    to_core.block<3, 1>(3, axis) =
        rotation * Eigen::Vector3d::Unit(axis).cross(to_eigen(setup.centre));
  }

  Linearization result;
  const Matrix6 product = to_core.transpose() * hessian * to_core;
  result.hessian = 0.5 * (product + product.transpose());
  result.gradient = to_core.transpose() * Eigen::Map<const Vector6>(values + Totals::kGradient);
  result.cost = values[Totals::kCost];
  const auto points = static_cast<double>(setup.source_points.used);
  const double inliers = std::min(values[Totals::kInliers], points);  // Large float sums round.
  result.inliers = static_cast<std::size_t>(inliers);
  result.inlier_ratio = inliers / points;
  if (inliers > 0) {
    result.fit_ratio = std::min(values[Totals::kFitting] / inliers, 1.0);
    result.nearest_voxel_likelihood = values[Totals::kBestScores] / inliers;
  }
  if (setup.problem.factor.method == Method::Ndt) {
    result.transformation_likelihood = -result.cost / points;
  }
  return result;
}

/// The optimiser only knows that it has stopped; this decides whether to believe it.
Status judge(Status stopped, const Linearization& fit, Engine& engine, const Setup& setup,
             const SolverOptions& options) {
  const bool overlaps = stopped != Status::NoOverlap && fit.inliers >= 3 &&
                        fit.inlier_ratio >= options.min_inlier_ratio;
  if (overlaps) {
    const bool poor = stopped == Status::Converged && fit.fit_ratio < options.min_fit_ratio;
    return poor ? Status::PoorFit : stopped;
  }
  if (!setup.problem.by_voxels) return Status::NoOverlap;
  const core::MapView& map = setup.problem.voxels.map;
  const double usable =
      engine.classify(map.size, core::UsableVoxels{map.gaussians}).of[core::kKept];
  const bool sparse = usable == 0 || usable < options.min_inlier_ratio * map.size;
  return sparse ? Status::SparseVoxels : Status::NoOverlap;
}

}  // namespace

Result solve(Call& call, const Setup& setup, const Pose& guess, const SolverOptions& options) {
  Engine& engine = call.engine();
  Result result;
  result.T_target_source = guess;
  result.backend = engine.device() == Engine::kHost ? Backend::Cpu : Backend::Cuda;
  result.target_points = setup.target_points;
  result.source_points = setup.source_points;
  if (setup.refusal) {
    result.status = *setup.refusal;
    return result;
  }

  const core::SolverState state =
      call.timed(&StageTimes::solve, [&] { return optimize(engine, setup, guess, options); });
  const Linearization fit = to_public(state.totals, state.accepted, setup);
  result.status = judge(state.status, fit, engine, setup, options);
  if (result.status != Status::NoOverlap && result.status != Status::SparseVoxels) {
    result.T_target_source = about_origin(state.pose, setup.centre);
  }
  result.iterations = state.iterations;
  result.cost = fit.cost;
  result.hessian = fit.hessian;
  result.inliers = fit.inliers;
  result.inlier_ratio = fit.inlier_ratio;
  result.fit_ratio = fit.fit_ratio;
  return result;
}

Linearization linearize(Call& call, const Setup& setup, const Pose& T_target_source) {
  if (setup.refusal) return {};
  const core::PivotPose pose = about_pivot(T_target_source, setup.centre);
  const core::Pass pass{setup.problem.frame_at(pose, 0), false, {}, {}};
  const Totals totals =
      call.timed(&StageTimes::solve, [&] { return run_pass(call.engine(), setup, pass); });
  return to_public(totals, pose, setup);
}

}  // namespace voxreg::detail
