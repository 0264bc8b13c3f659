#include "pipeline/registration/assess.hpp"

#include <algorithm>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

/// The status for too few matches: `SparseVoxels` if too few of the target's voxels can be matched.
Status cause_of_no_overlap(Engine& engine, const Formulation& problem) {
  if (!problem.problem.by_voxels) return Status::NoOverlap;
  const core::MapView& map = problem.problem.voxels.map;
  const double usable = engine.classify(map.size, core::UsableVoxels{map.gaussians}).kept();
  const bool sparse = usable == 0 || usable < problem.options().min_inlier_ratio * map.size;
  return sparse ? Status::SparseVoxels : Status::NoOverlap;
}

/// All that follows from the solver's own sums.
Assessment from_sums(const Solution& solution, Backend backend) {
  const Formulation& problem = *solution.problem;
  const core::SolverState& state = solution.state;
  Assessment assessment{{}, state.pose, {}};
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
  if (state.status == Status::NoOverlap || fit.status == Status::NoOverlap) return assessment;
  result.status = state.status;
  result.T_target_source = about_origin(state.pose, problem.centre);
  if (!fit.hessian.allFinite() || block_trace(state.totals, 3) == 0) return assessment;
  Uncertainty uncertainty = uncertainty_of(solution);
  if (uncertainty.uninformed) result.status = Status::NoProgress;
  result.covariance = uncertainty.covariance;
  result.degenerate_directions = std::move(uncertainty.degenerate_directions);
  assessment.weak_directions = std::move(uncertainty.weak_directions);
  return assessment;
}

}  // namespace

std::vector<Assessment> assess(CallScope& call, const std::vector<Solution>& solutions) {
  std::vector<Assessment> assessments;
  assessments.reserve(solutions.size());
  std::vector<Assessment*> placed;
  std::vector<Placement> placements;
  for_each_problem(solutions, [&](auto first, auto last) {
    const Formulation& problem = *first->problem;
    std::optional<Status> no_overlap;
    for (; first != last; ++first) {
      stop_if_interrupted(assessments.size());
      Result& result = assessments.emplace_back(from_sums(*first, call.engine().backend())).result;
      if (problem.refusal) continue;
      if (result.status == Status::NoOverlap) {
        if (!no_overlap) no_overlap = cause_of_no_overlap(call.engine(), problem);
        result.status = *no_overlap;
        continue;
      }
      placed.push_back(&assessments.back());
      placements.push_back(
          {&problem, first->state.pose, result.fit_ratio, first->support_sums.get()});
    }
  });
  const std::vector<Support> supports = support_of(call, placements);
  for (std::size_t i = 0; i < placed.size(); ++i) {
    Result& result = placed[i]->result;
    result.support = supports[i].of_overlap;
    placed[i]->support_of_whole = supports[i].of_whole;
    if (result.converged() && result.support < placements[i].problem->options().min_support)
      result.status = Status::PoorFit;
  }
  return assessments;
}

std::vector<Linearization> linearize_each(CallScope& call, std::vector<Solution> runs) {
  std::vector<Linearization> fits;
  fits.reserve(runs.size());
  for (const Solution& run : evaluate(call, std::move(runs))) {
    const Formulation& problem = *run.problem;
    Linearization& fit = fits.emplace_back();
    if (problem.refusal) {
      fit.status = *problem.refusal;
      continue;
    }
    fit = to_linearization(run);
    if (fit.status == Status::NoOverlap) fit.status = cause_of_no_overlap(call.engine(), problem);
  }
  return fits;
}

Result assess_pose(CallScope& call, const Formulation& problem, const Pose& T_target_source) {
  Solution given = start_at(problem, T_target_source);
  given.state.status = Status::Converged;
  Result result = assess(call, evaluate(call, {given}))[0].result;
  result.T_target_source = T_target_source;
  return result;
}

}  // namespace voxreg::detail
