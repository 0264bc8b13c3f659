#include "pipeline/registration/solve.hpp"

#include <algorithm>

#include "pipeline/conversions.hpp"

namespace voxreg::detail {

namespace {

/// The solver skips its slower constrained step unless something is constrained.
core::SolverSettings settings_of(const Formulation& problem) {
  const core::Constraints& constraints = problem.constraints;
  core::SolverSettings settings = problem.settings;
  if (problem.is_locked() || constraints.has_prior || constraints.held_count > 0)
    settings.constraints = &constraints;
  return settings;
}

core::Totals run_pass(Engine& engine, const Solution& run) {
  stop_if_interrupted();
  const core::Problem& problem = run.problem->problem;
  const core::Pass pass = core::next_pass(problem, run.state, run.problem->settings);
  if (run.problem->tree != nullptr)
    engine.search(*run.problem->tree, problem.search_at(pass.frame));
  return engine.reduce(problem, pass);
}

void solve_one(Engine& engine, Solution& run, const std::function<core::SupportProblem()>& check) {
  const core::SolverSettings settings = settings_of(*run.problem);
  FollowingCheck following{check, {}};
  if (engine.solve({run.problem->problem, settings}, run.problem->reduction, run.state,
                   following)) {
    if (check) run.support_sums = std::make_shared<core::CheckTotals>(following.sums);
    return;
  }
  if (check) engine.beside(run.problem->pairing.source->size(), check);
  while (!run.state.finished) core::advance(run.state, run_pass(engine, run), settings);
}

bool are_of_one_problem(const std::vector<Solution>& runs) {
  const auto differ = [](const Solution& a, const Solution& b) { return a.problem != b.problem; };
  return std::adjacent_find(runs.begin(), runs.end(), differ) == runs.end();
}

/// Finishes the runs of voxel methods, with `settings(problem)`, unless the engine would rather
/// take them one by one.
template <typename Settings>
void solve_side_by_side(Engine& engine, std::vector<Solution>& runs, const Settings& settings) {
  if (runs.size() < 2) return;
  const auto suits = [](const Solution& run) {
    return !run.problem->refusal && run.problem->problem.by_voxels;
  };
  const bool shared = are_of_one_problem(runs);
  std::vector<core::SolverJob> jobs;
  std::vector<core::SolverState> states;
  states.reserve(runs.size());
  for (const Solution& run : runs) {
    if (!suits(run)) continue;
    if (!shared || jobs.empty()) jobs.push_back({run.problem->problem, settings(*run.problem)});
    states.push_back(run.state);
  }
  if (states.size() < 2 || !engine.solve_batch(jobs, states)) return;
  auto state = states.begin();
  for (Solution& run : runs) {
    if (suits(run)) run.state = *state++;
  }
}

}  // namespace

Solution start_at(const Formulation& problem, const Pose& guess) {
  return {&problem, guess,
          core::SolverState::start(about_pivot(guess, problem.centre),
                                   problem.options().initial_damping)};
}

std::vector<Solution> start_at_each(const Formulation& problem, const std::vector<Pose>& guesses) {
  std::vector<Solution> runs;
  runs.reserve(guesses.size());
  for (const Pose& guess : guesses) runs.push_back(start_at(problem, guess));
  return runs;
}

Solution continue_at(const Formulation& problem, const Pose& guess, const core::PivotPose& pose) {
  Solution run = start_at(problem, guess);
  run.state.pose = run.state.accepted = pose;
  return run;
}

std::vector<Solution> solve(CallScope& call, std::vector<Solution> runs,
                            const std::function<core::SupportProblem()>& check) {
  return call.timed(&StageTimes::solve, [&] {
    solve_side_by_side(call.engine(), runs, settings_of);
    for (Solution& run : runs) {
      if (!run.problem->refusal && !run.state.finished) solve_one(call.engine(), run, check);
    }
    return std::move(runs);
  });
}

std::vector<Solution> evaluate(CallScope& call, std::vector<Solution> runs) {
  return call.timed(&StageTimes::solve, [&] {
    // A solver that stops after one iteration keeps the sums of its first pass.
    std::vector<Solution> passes = runs;
    for (Solution& pass : passes) pass.state = core::SolverState::start(pass.state.pose, 0.0);
    if (!are_of_one_problem(runs) || call.engine().backend() == Backend::Cuda) {
      solve_side_by_side(call.engine(), passes, [](const Formulation& problem) {
        core::SolverSettings settings = problem.settings;
        settings.max_iterations = 1;
        return settings;
      });
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (runs[i].problem->refusal) continue;
      const core::SolverState& done = passes[i].state;
      runs[i].state.accepted = runs[i].state.pose;
      runs[i].state.totals = done.finished ? done.totals : run_pass(call.engine(), passes[i]);
    }
    return std::move(runs);
  });
}

}  // namespace voxreg::detail
