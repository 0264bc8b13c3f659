#include "pipeline/hypotheses/finish.hpp"

#include "pipeline/conversions.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::detail {

namespace {

/// The caller's method usually gives the more precise pose, so it may have this much less support.
constexpr double kClearlyBetter = 1.1;

void replace(Evidence& found, Evidence next) {
  next.is_allowed = found.is_allowed;
  next.result.iterations += found.result.iterations;
  found = std::move(next);
}

void hold(CallScope& call, const Formulation& problem, const Pose& guess, Evidence& found) {
  // A prior in the cost is weighed by the solver, which must then be free to follow it.
  const std::vector<FreeDirection>& held =
      problem.constraints.has_prior ? found.uncovered : found.free;
  if (held.empty()) return;
  const Vector6 back = step_between(found.pose, about_pivot(guess, problem.centre));
  Vector6 step = Vector6::Zero();
  Formulation holding = problem;
  for (const FreeDirection& free : held) {
    step += free.step * free.normal.dot(back);
    Eigen::Map<Vector6>(holding.constraints.held[holding.constraints.held_count++]) = free.normal;
  }
  const Solution start = continue_at(holding, guess, moved_by(found.pose, step));
  const auto has_support = [&](const Evidence& evidence) {
    return evidence.support.of_overlap >= problem.options().min_support &&
           evidence.result.inliers > 0;
  };
  Evidence again = measure(call, solve(call, {start}))[0];
  if (!has_support(again) || !again.result.converged()) again = measure_as_given(call, {start})[0];
  // The guess may lie beyond the stretch that is free, and the pose is then of more use where it
  // is.
  if (has_support(again)) replace(found, std::move(again));
}

}  // namespace

void polish(CallScope& call, const Formulation& problem, const std::vector<Pose>& guesses,
            const std::vector<Evidence*>& finalists) {
  std::vector<Solution> runs;
  runs.reserve(finalists.size());
  for (const Evidence* rough : finalists)
    runs.push_back(continue_at(problem, guesses[runs.size()], rough->pose));
  std::vector<Evidence> polished = measure(call, solve(call, std::move(runs)));
  for (std::size_t i = 0; i < polished.size(); ++i) {
    Evidence& rough = *finalists[i];
    const double support = polished[i].support.of_overlap;
    const bool holds_up =
        polished[i].result.converged() && kClearlyBetter * support >= rough.support.of_overlap &&
        (fits(polished[i], problem.options()) || !fits(rough, problem.options())) &&
        separation(problem, polished[i].pose, rough.pose) <=
            reference_map(call, problem).options.resolution;
    if (holds_up) replace(rough, std::move(polished[i]));
  }
}

void settle(CallScope& call, const Formulation& given, const Pose& guess, Evidence& found) {
  const SolverOptions& options = given.options();
  const bool may_be_sliding = found.result.status == Status::IterationLimit &&
                              options.max_iterations >= kFewestIterationsOfASolve;
  if ((found.free.empty() && found.to_prior.isZero(0)) ||
      !(found.result.converged() || may_be_sliding) ||
      found.support.of_overlap < options.min_support)
    return;
  Formulation problem = given;
  problem.free_directions = found.free;
  if (options.hold_degenerate) hold(call, problem, guess, found);
  if (found.to_prior.isZero(0) || !found.result.converged()) return;
  Solution fused = continue_at(problem, guess, moved_by(found.pose, found.to_prior));
  restore_locks(problem.constraints, fused.state.guess, fused.state.pose);
  replace(found, measure_as_given(call, {fused})[0]);
}

}  // namespace voxreg::detail
