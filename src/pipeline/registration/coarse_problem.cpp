#include "pipeline/registration/coarse_problem.hpp"

#include <algorithm>
#include <numeric>

#include "pipeline/cloud/filters.hpp"
#include "pipeline/map/coarse_maps.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

Cloud thinned_source(CallScope& call, const Formulation& problem) {
  Cloud source = *problem.pairing.source;
  source.options = thinned_cloud_options();
  source.attribute_count = 0;
  const double cell = reference_map(call, problem).options.resolution / 2;
  return voxel_grid(call, source, {Eigen::Vector3d::Constant(cell), 1});
}

Formulation coarse_problem(CallScope& call, const Formulation& problem, const Cloud& source,
                           const CoarseLevel& level) {
  const Map& map = coarse_map_of(call, reference_map(call, problem), level.level);
  const double resolution = map.options.resolution;
  const auto options = std::make_shared<Options>();
  SolverOptions& solver = options->solver;
  solver.neighbors = level.neighbors;
  solver.kernel = level.kernel_width > 0 ? Kernel::Cauchy : Kernel::None;
  solver.kernel_width = level.kernel_width * resolution;
  solver.reduction = Reduction::Fused;
  solver.max_iterations = level.iterations;
  solver.translation_tolerance = (level.level == 0 ? 0.002 : 0.01) * resolution;
  Formulation coarse = formulate(call, {&map, nullptr, &source, options.get()});
  coarse.own_options = options;
  coarse.constraints = problem.constraints;
  coarse.constraints.has_prior = false;  // Its weight is relative to the caller's problem.
  use_about(level.points, coarse);
  return coarse;
}

Solution continue_at(const Formulation& problem, const Pose& guess, const core::PivotPose& pose) {
  Solution run = start_at(problem, guess);
  run.state.pose = run.state.accepted = pose;
  return run;
}

bool is_better(const Result& result, const Result& other, double margin) {
  return std::pair(result.converged(), result.support) >
         std::pair(other.converged(), margin * other.support);
}

std::vector<Assessment> refine(CallScope& call, const Formulation& problem,
                               const std::vector<Pose>& guesses, std::vector<Assessment> rough) {
  std::vector<Solution> runs;
  runs.reserve(rough.size());
  for (std::size_t i = 0; i < rough.size(); ++i)
    runs.push_back(continue_at(problem, guesses[i], rough[i].pose));
  std::vector<Assessment> refined = assess(call, solve(call, std::move(runs)));
  // A prior's weight is relative to the caller's method, so only that method can respect it.
  if (problem.constraints.has_prior) return refined;
  for (std::size_t i = 0; i < rough.size(); ++i) {
    // The caller's method usually gives the more precise pose.
    if (is_better(rough[i].result, refined[i].result, kClearlyBetter))
      refined[i] = std::move(rough[i]);
  }
  return refined;
}

bool are_distinct(const Formulation& problem, const core::PivotPose& a, const core::PivotPose& b) {
  return separation(problem, a, b) > problem.problem.voxels.resolution;
}

std::vector<core::PivotPose> best_distinct(const Formulation& problem,
                                           const std::vector<core::PivotPose>& poses,
                                           const std::vector<double>& merits, double apart,
                                           std::size_t count) {
  std::vector<std::size_t> order(poses.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return merits[a] > merits[b]; });
  std::vector<core::PivotPose> best;
  for (const std::size_t i : order) {
    const auto differs = [&](const core::PivotPose& kept) {
      return !within(kept.position - poses[i].position, apart) ||
             separation(problem, kept, poses[i]) > apart;
    };
    if (std::all_of(best.begin(), best.end(), differs)) best.push_back(poses[i]);
    if (best.size() == count) break;
  }
  return best;
}

}  // namespace voxreg::detail
