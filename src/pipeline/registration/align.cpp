#include "pipeline/registration/align.hpp"

#include <algorithm>
#include <optional>
#include <sstream>

#include <voxreg/errors.hpp>

#include "pipeline/conversions.hpp"
#include "pipeline/registration/uncertainty.hpp"

namespace voxreg::detail {

namespace {

using core::SolverState;

core::Totals run_pass(Engine& engine, const Formulation& setup, const core::Problem& problem,
                      const core::Pass& pass) {
  if (setup.tree != nullptr) engine.search(*setup.tree, problem.search_at(pass.frame));
  return engine.reduce(problem, pass);
}

void optimize(Engine& engine, const Formulation& setup, const core::Problem& problem,
              const core::SolverSettings& settings, Reduction reduction, SolverState& state) {
  if (reduction == Reduction::Fused && engine.solve_fused(problem, settings, state)) return;
  while (!state.finished) {
    const core::Pass pass = core::next_pass(problem, state, settings);
    core::advance(state, run_pass(engine, setup, problem, pass), settings);
  }
}

/// Turns finished solvers into results. The optimiser only knows that it has stopped; this decides
/// whether to believe it.
class Judge {
 public:
  Judge(Engine& engine, const Formulation& setup, const SolverOptions& options)
      : engine_(engine), setup_(setup), options_(options) {}

  /// What is known before any solving.
  [[nodiscard]] Result unsolved(const Pose& guess) const {
    Result result;
    result.T_target_source = guess;
    result.status = setup_.refusal.value_or(Status::NoOverlap);
    result.backend = engine_.device() == Engine::kHost ? Backend::Cpu : Backend::Cuda;
    result.target_points = setup_.target_points;
    result.source_points = setup_.source_points;
    return result;
  }

  Result operator()(const SolverState& state, const Pose& guess) {
    core::Constraints holding{};
    Result result = judged(state, guess, holding);
    if (!options_.hold_degenerate) return result;
    if (holding.held_count == 0) {
      // Along a free axis the solver can slide to where the scan lines of both clouds coincide, and
      // that looks like a constraint. A guess that already fits shows the axis for what it is.
      auto at_guess = SolverState::start(state.guess, 0.0);
      at_guess.totals = run_pass(engine_, setup_, setup_.problem,
                                 core::next_pass(setup_.problem, at_guess, setup_.settings));
      Result there = judged(at_guess, guess, holding);
      if (holding.held_count == 0 || there.fit_ratio < 0.75 * result.fit_ratio) return result;
      result.degenerate_directions = std::move(there.degenerate_directions);
    }

    core::SolverSettings settings = setup_.settings;
    settings.constraints = &holding;
    auto again = SolverState::start(state.guess, options_.initial_damping);
    optimize(engine_, setup_, setup_.problem, settings, options_.reduction, again);
    Result held = judged(again, guess, holding);
    held.iterations += result.iterations;
    held.degenerate_directions = std::move(result.degenerate_directions);
    return held;
  }

 private:
  Result judged(const SolverState& state, const Pose& guess, core::Constraints& holding) {
    Result result = unsolved(guess);
    const Linearization fit = to_public(state.totals, state.accepted, setup_);
    result.iterations = state.iterations;
    result.cost = fit.cost;
    result.hessian = fit.hessian;
    result.inliers = fit.inliers;
    result.inlier_ratio = fit.inlier_ratio;
    result.fit_ratio = fit.fit_ratio;
    if (state.status == Status::NoOverlap || fit.inliers < 3 ||
        fit.inlier_ratio < options_.min_inlier_ratio) {
      result.status = voxels_are_sparse() ? Status::SparseVoxels : Status::NoOverlap;
      return result;
    }
    const bool poor = state.status == Status::Converged && fit.fit_ratio < options_.min_fit_ratio;
    result.status = poor ? Status::PoorFit : state.status;
    result.T_target_source = about_origin(state.pose, setup_.centre);
    if (!fit.hessian.allFinite() || block_trace(state.totals, 3) == 0) return result;
    Uncertainty uncertainty =
        assess_uncertainty(state, setup_, *setup_.constraints, options_.degeneracy_ratio);
    result.covariance = uncertainty.covariance;
    result.degenerate_directions = std::move(uncertainty.degenerate_directions);
    holding = uncertainty.holding;
    return result;
  }

  bool voxels_are_sparse() {
    if (!setup_.problem.by_voxels) return false;
    const core::MapView& map = setup_.problem.voxels.map;
    if (!usable_voxels_)
      usable_voxels_ =
          engine_.classify(map.size, core::UsableVoxels{map.gaussians}).of[core::kKept];
    return *usable_voxels_ == 0 || *usable_voxels_ < options_.min_inlier_ratio * map.size;
  }

  Engine& engine_;
  const Formulation& setup_;
  const SolverOptions& options_;
  std::optional<double> usable_voxels_;
};

}  // namespace

void optimize_all(Engine& engine, const Formulation& setup, const core::Problem& problem,
                  const core::SolverSettings& settings, Reduction reduction,
                  std::vector<SolverState>& states) {
  if (states.empty() || engine.solve_batch(problem, settings, states)) return;
  for (SolverState& state : states) optimize(engine, setup, problem, settings, reduction, state);
}

void check_batch_size(double guesses, const char* what) {
  constexpr int kMaxGuesses = 1'000'000;
  if (guesses <= kMaxGuesses) return;
  std::ostringstream message;
  message.precision(12);
  message << what << " has " << guesses << " guesses, and the limit is " << kMaxGuesses;
  throw InvalidArgument(message.str());
}

Result solve(CallScope& call, const Formulation& setup, const Pose& guess,
             const SolverOptions& options) {
  Judge judge(call.engine(), setup, options);
  if (setup.refusal) return judge.unsolved(guess);
  return call.timed(&StageTimes::solve, [&] {
    auto state = SolverState::start(about_pivot(guess, setup.centre), options.initial_damping);
    optimize(call.engine(), setup, setup.problem, setup.settings, options.reduction, state);
    return judge(state, guess);
  });
}

std::vector<Candidate> solve_batch(CallScope& call, const Formulation& setup,
                                   const std::vector<Pose>& guesses, const SolverOptions& options) {
  return call.timed(&StageTimes::solve, [&] {
    std::vector<SolverState> states;
    states.reserve(guesses.size());
    for (const Pose& guess : guesses) {
      states.push_back(
          SolverState::start(about_pivot(guess, setup.centre), options.initial_damping));
    }
    if (!setup.refusal)
      optimize_all(call.engine(), setup, setup.problem, setup.settings, options.reduction, states);

    Judge judge(call.engine(), setup, options);
    std::vector<Candidate> candidates(guesses.size());
    for (std::size_t i = 0; i < guesses.size(); ++i) {
      candidates[i] = {i,
                       setup.refusal ? judge.unsolved(guesses[i]) : judge(states[i], guesses[i])};
    }
    const auto merit = [](const Result& r) { return std::pair(r.converged(), r.fit_ratio); };
    std::stable_sort(
        candidates.begin(), candidates.end(),
        [&](const Candidate& a, const Candidate& b) { return merit(a.result) > merit(b.result); });
    return candidates;
  });
}

Linearization linearize(CallScope& call, const Formulation& setup, const Pose& T_target_source) {
  if (setup.refusal) return {};
  const core::PivotPose pose = about_pivot(T_target_source, setup.centre);
  const core::Pass pass{setup.problem.float_pose(pose, 0), false, {}, {}};
  const core::Totals totals = call.timed(
      &StageTimes::solve, [&] { return run_pass(call.engine(), setup, setup.problem, pass); });
  return to_public(totals, pose, setup);
}

}  // namespace voxreg::detail
