#include "pipeline/registration/solve.hpp"

#include <algorithm>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

using Runs = std::vector<Solution>::iterator;

/// The solver skips its slower constrained step unless something is constrained.
core::SolverSettings settings_of(const Formulation& problem) {
  const core::Constraints& constraints = problem.constraints;
  core::SolverSettings settings = problem.settings;
  const bool locked = std::count(constraints.locked, constraints.locked + 6, true) > 0;
  if (locked || constraints.has_prior || constraints.held_count > 0)
    settings.constraints = &constraints;
  return settings;
}

core::Totals run_pass(Engine& engine, const Solution& run) {
  const core::Problem& problem = run.problem->problem;
  const core::Pass pass = core::next_pass(problem, run.state, run.problem->settings);
  if (run.problem->tree != nullptr)
    engine.search(*run.problem->tree, problem.search_at(pass.frame));
  return engine.reduce(problem, pass);
}

void solve_one(Engine& engine, Solution& run) {
  const core::SolverSettings settings = settings_of(*run.problem);
  const bool fused = run.problem->reduction == Reduction::Fused;
  if (fused && engine.solve_fused(run.problem->problem, settings, run.state)) return;
  while (!run.state.finished) core::advance(run.state, run_pass(engine, run), settings);
}

/// For runs of one problem. Returns false if the engine would rather take them one by one.
bool solve_side_by_side(Engine& engine, Runs first, Runs last) {
  const Formulation& problem = *first->problem;
  if (!problem.problem.by_voxels) return false;
  std::vector<core::SolverState> states(static_cast<std::size_t>(last - first));
  std::transform(first, last, states.begin(), [](const Solution& run) { return run.state; });
  if (!engine.solve_batch(problem.problem, settings_of(problem), states)) return false;
  for (const core::SolverState& state : states) (first++)->state = state;
  return true;
}

}  // namespace

Solution start_at(const Formulation& problem, const Pose& guess) {
  return {&problem, guess,
          core::SolverState::start(about_pivot(guess, problem.centre),
                                   problem.options().initial_damping)};
}

std::vector<Solution> solve(CallScope& call, std::vector<Solution> runs) {
  return call.timed(&StageTimes::solve, [&] {
    for (Runs first = runs.begin(), last = first; first != runs.end(); first = last) {
      while (last != runs.end() && last->problem == first->problem) ++last;
      if (first->problem->refusal) continue;
      if (last - first > 1 && solve_side_by_side(call.engine(), first, last)) continue;
      std::for_each(first, last, [&](Solution& run) { solve_one(call.engine(), run); });
    }
    return std::move(runs);
  });
}

std::vector<Solution> evaluate(CallScope& call, std::vector<Solution> runs) {
  return call.timed(&StageTimes::solve, [&] {
    for (Solution& run : runs) {
      if (run.problem->refusal) continue;
      const Solution fresh{run.problem, run.guess, core::SolverState::start(run.state.pose, 0.0)};
      run.state.accepted = run.state.pose;
      run.state.totals = run_pass(call.engine(), fresh);
    }
    return std::move(runs);
  });
}

}  // namespace voxreg::detail
