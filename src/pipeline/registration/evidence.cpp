#include "pipeline/registration/evidence.hpp"

#include <algorithm>

#include "pipeline/cloud/neighbors.hpp"
#include "pipeline/cloud/resolution.hpp"
#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using core::Totals;

/// With fewer surfaces than this, one of the wrong poses fits them all. The voxels are then too
/// large for the source, or it is too sparse.
constexpr double kFewestSurfaces = 25;
/// This many pieces of a 2D scan still show its free directions.
constexpr double kFewestLines = 5;

/// The status for too few matches: `SparseVoxels` if too few of the target's voxels can be matched.
Status cause_of_no_overlap(Engine& engine, const Formulation& problem) {
  if (!problem.problem.by_voxels) return Status::NoOverlap;
  const core::MapView& map = problem.problem.voxels.map;
  const double usable = engine.classify(map.size, core::UsableVoxels{map.gaussians}).kept();
  const bool sparse = usable == 0 || usable < problem.options().min_inlier_ratio * map.size;
  return sparse ? Status::SparseVoxels : Status::NoOverlap;
}

/// The solution's last linearisation.
Linearization to_linearization(const Solution& solution) {
  const Formulation& given = *solution.problem;
  const Totals& totals = solution.state.totals;
  const double* values = totals.values;
  const Square to_core = public_to_core(solution.state.accepted, given.centre);

  Linearization result;
  const Square product = to_core.transpose() * hessian_of(totals) * to_core;
  result.hessian = 0.5 * (product + product.transpose());
  result.gradient = to_core.transpose() * gradient_of(totals);
  result.cost = values[Totals::kCost];
  const auto points = static_cast<double>(given.source_points.used);
  const double inliers = std::min(values[Totals::kInliers], points);  // Large float sums round.
  result.inliers = static_cast<std::size_t>(inliers);
  result.inlier_ratio = inliers / points;
  result.fit_ratio = std::min(values[Totals::kFitting] / points, 1.0);
  const bool overlaps =
      result.inliers >= 3 && result.inlier_ratio >= given.options().min_inlier_ratio;
  result.status = overlaps ? Status::Converged : Status::NoOverlap;
  if (inliers > 0) result.nearest_voxel_likelihood = values[Totals::kBestScores] / inliers;
  if (traits_of(given.problem.factor.method).ndt_score) {
    result.transformation_likelihood = -result.cost / points;
  }
  return result;
}

/// Whether some motion is unlocked, and the method's cost does not depend on any that is.
bool is_blind(const Solution& solution) {
  const Formulation& problem = *solution.problem;
  const bool* locked = problem.constraints.locked;
  if (!problem.is_locked() || problem.options().prior || std::count(locked, locked + 6, true) == 6)
    return false;
  const Unlocked unlocked(problem, &solution.state.accepted);
  const Square hessian = unlocked.restricted(hessian_of(solution.state.totals), 0);
  return hessian.diagonal().cwiseQuotient(unlocked.metric()).sum() <
         1e-5 * block_trace(solution.state.totals, 3);
}

/// All that follows from the solver's own sums.
Evidence from_sums(const Solution& solution, Backend backend) {
  const Formulation& problem = *solution.problem;
  const core::SolverState& state = solution.state;
  Evidence evidence;
  evidence.pose = state.pose;
  Result& result = evidence.result;
  result.T_target_source = solution.guess;
  result.status = problem.refusal.value_or(Status::NoOverlap);
  result.backend = backend;
  result.target_points = problem.target_points;
  result.source_points = problem.source_points;
  result.resolution = problem.pairing.options->map.resolution;
  result.covariance =
      unknown_covariance(std::max<double>(problem.pairing.source->radius, result.resolution));
  if (problem.refusal) return evidence;

  const Linearization fit = to_linearization(solution);
  result.iterations = state.iterations;
  result.cost = fit.cost;
  result.hessian = fit.hessian;
  result.inliers = fit.inliers;
  result.inlier_ratio = fit.inlier_ratio;
  result.fit_ratio = fit.fit_ratio;
  if (state.status == Status::NoOverlap || fit.status == Status::NoOverlap) return evidence;
  result.status = is_blind(solution) ? Status::NoProgress : state.status;
  result.T_target_source = about_origin(state.pose, problem.centre);
  return evidence;
}

struct Coincidence {
  double share = 0;
  double rms = 0;
};

/// The source's points that lie on points of the target, far nearer than chance puts them.
Coincidence coincidence_at(CallScope& call, const Formulation& problem,
                           const core::PivotPose& pose) {
  constexpr double kOfSpacing = 0.2;
  constexpr std::uint32_t kMostPoints = 1000;
  const Cloud* target = problem.pairing.cloud;
  const Cloud& source = *problem.pairing.source;
  // Centroids of one grid coincide by themselves. And a source with points enough for the surfaces
  // lacks them only because the voxels are too large.
  if (target == nullptr || source.options.downsample > 0 ||
      (problem.problem.by_voxels && source.size() > kMostPoints))
    return {};
  const auto [count, squares] =
      pairs_within(call, *target, source, pose, kOfSpacing * spacing_of(call, *target));
  return {count / source.size(), std::sqrt(squares / std::max(count, 1.0))};
}

/// Fills in `evidence.support` and the result's figures of the fit.
SceneInformation survey(CallScope& call, const Solution& solution, const core::CheckTotals& sums,
                        bool is_answer, Evidence& evidence) {
  const Formulation& problem = *solution.problem;
  Support& support = evidence.support = support_from(sums, support_problem(call, problem).is_2d);
  SceneInformation scene = scene_information(call, solution, sums, support.of_overlap, is_answer);
  if (support.surfaces >= kFewestSurfaces) return scene;
  // Two clouds with no surfaces to speak of may still be made of the same points.
  const auto [share, rms] = coincidence_at(call, problem, solution.state.pose);
  const bool has_lines = support_problem(call, problem).is_2d && support.surfaces >= kFewestLines;
  support.of_overlap = support.of_whole = share;
  // A scanner's pattern moves with it, so along a wall its points coincide wherever it is.
  if (share <= 0.5 || has_lines) return scene;
  support.overlap = share;
  return point_information(solution, share * problem.pairing.source->size(), rms);
}

void add_check(CallScope& call, const Solution& solution, const core::CheckTotals& sums,
               Evidence& evidence) {
  SceneInformation scene = survey(call, solution, sums, true, evidence);
  Posterior posterior = posterior_of(solution, scene);
  Result& result = evidence.result;
  result.support = evidence.support.of_overlap;
  result.rms = scene.rms;
  result.overlap = evidence.support.overlap;
  if (!posterior.covariance.allFinite()) return;
  result.covariance = public_covariance(solution, posterior.covariance);
  for (const FreeDirection& free : posterior.free) {
    const Vector6 direction = core_to_public(evidence.pose, solution.problem->centre) * free.step;
    result.degenerate_directions.emplace_back(direction.normalized());
  }
  evidence.free = std::move(scene.free);
  evidence.uncovered = std::move(posterior.free);
  evidence.to_prior = posterior.step;
}

/// Calls `take(i, sums)` for each of the solutions that `chosen` numbers.
template <typename Take>
void check_each(CallScope& call, const std::vector<Solution>& solutions,
                const std::vector<std::size_t>& chosen, const Take& take) {
  constexpr std::size_t kAtOnce = 4096;
  for (std::size_t first = 0; first < chosen.size(); first += kAtOnce) {
    stop_if_interrupted();
    std::vector<Placement> placements;
    for (std::size_t i = first; i < std::min(first + kAtOnce, chosen.size()); ++i) {
      const Solution& solution = solutions[chosen[i]];
      placements.push_back({solution.problem, solution.state.pose, solution.support_sums.get()});
    }
    std::size_t next = first;
    for (const core::CheckTotals& sums : check(call, placements)) take(chosen[next++], sums);
  }
}

}  // namespace

std::vector<Evidence> measure(CallScope& call, const std::vector<Solution>& solutions) {
  std::vector<Evidence> all;
  all.reserve(solutions.size());
  std::vector<std::size_t> placed;
  for_each_problem(solutions, [&](auto first, auto last) {
    const Formulation& problem = *first->problem;
    std::optional<Status> no_overlap;
    for (; first != last; ++first) {
      stop_if_interrupted(all.size());
      Result& result = all.emplace_back(from_sums(*first, call.engine().backend())).result;
      if (problem.refusal) continue;
      if (result.status != Status::NoOverlap) {
        placed.push_back(all.size() - 1);
        continue;
      }
      if (!no_overlap) no_overlap = cause_of_no_overlap(call.engine(), problem);
      result.status = *no_overlap;
    }
  });
  check_each(call, solutions, placed, [&](std::size_t i, const core::CheckTotals& sums) {
    add_check(call, solutions[i], sums, all[i]);
  });
  return all;
}

std::vector<Evidence> measure_as_given(CallScope& call, std::vector<Solution> runs) {
  for (Solution& run : runs) run.state.status = Status::Converged;
  return measure(call, evaluate(call, std::move(runs)));
}

std::vector<Linearization> linearize_each(CallScope& call, std::vector<Solution> runs) {
  runs = evaluate(call, std::move(runs));
  std::vector<Linearization> fits(runs.size());
  std::vector<std::size_t> placed;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Formulation& problem = *runs[i].problem;
    if (!problem.refusal) fits[i] = to_linearization(runs[i]);
    if (problem.refusal) {
      fits[i].status = *problem.refusal;
    } else if (fits[i].status == Status::NoOverlap) {
      fits[i].status = cause_of_no_overlap(call.engine(), problem);
    } else {
      placed.push_back(i);
    }
  }
  check_each(call, runs, placed, [&](std::size_t i, const core::CheckTotals& sums) {
    Evidence unused;
    fits[i].information =
        public_information(runs[i], survey(call, runs[i], sums, false, unused).information);
  });
  return fits;
}

}  // namespace voxreg::detail
