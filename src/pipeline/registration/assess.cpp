#include "pipeline/registration/assess.hpp"

#include <map>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/uncertainty.hpp"

namespace voxreg::detail {

namespace {

/// Whether too few of the target's voxels have enough points to be matched.
bool voxels_are_sparse(Engine& engine, const Formulation& problem) {
  if (!problem.problem.by_voxels) return false;
  const core::MapView& map = problem.problem.voxels.map;
  const double usable =
      engine.classify(map.size, core::UsableVoxels{map.gaussians}).of[core::kKept];
  return usable == 0 || usable < problem.options().min_inlier_ratio * map.size;
}

/// All that follows from the solver's own sums.
Assessment from_sums(const Solution& solution, Backend backend) {
  const Formulation& problem = *solution.problem;
  const core::SolverState& state = solution.state;
  Assessment assessment;
  Result& result = assessment.result;
  result.T_target_source = solution.guess;
  result.status = problem.refusal.value_or(Status::NoOverlap);
  result.backend = backend;
  result.target_points = problem.target_points;
  result.source_points = problem.source_points;
  if (problem.refusal) return assessment;

  const Linearization fit = to_linearization(solution);
  result.iterations = state.iterations;
  result.cost = fit.cost;
  result.hessian = fit.hessian;
  result.inliers = fit.inliers;
  result.inlier_ratio = fit.inlier_ratio;
  result.fit_ratio = fit.fit_ratio;
  if (state.status == Status::NoOverlap || fit.inliers < 3 ||
      fit.inlier_ratio < problem.options().min_inlier_ratio) {
    return assessment;
  }
  const bool poor =
      state.status == Status::Converged && fit.fit_ratio < problem.options().min_fit_ratio;
  result.status = poor ? Status::PoorFit : state.status;
  result.T_target_source = about_origin(state.pose, problem.centre);
  if (!fit.hessian.allFinite() || block_trace(state.totals, 3) == 0) return assessment;
  Uncertainty uncertainty = uncertainty_of(solution);
  result.covariance = uncertainty.covariance;
  result.degenerate_directions = std::move(uncertainty.degenerate_directions);
  assessment.weak_directions = std::move(uncertainty.weak_directions);
  return assessment;
}

}  // namespace

std::vector<Assessment> assess(CallScope& call, const std::vector<Solution>& solutions) {
  Engine& engine = call.engine();
  return call.timed(&StageTimes::solve, [&] {
    std::vector<Assessment> assessments;
    assessments.reserve(solutions.size());
    std::map<const Formulation*, bool> sparse;
    for (const Solution& solution : solutions) {
      Result& result = assessments.emplace_back(from_sums(solution, engine.backend())).result;
      if (result.status != Status::NoOverlap) continue;
      const auto [entry, is_new] = sparse.try_emplace(solution.problem);
      if (is_new) entry->second = voxels_are_sparse(engine, *solution.problem);
      if (entry->second) result.status = Status::SparseVoxels;
    }
    return assessments;
  });
}

}  // namespace voxreg::detail
