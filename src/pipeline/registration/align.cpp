#include "pipeline/registration/align.hpp"

#include <algorithm>
#include <sstream>

#include <voxreg/errors.hpp>

#include "pipeline/registration/assess.hpp"
#include "pipeline/registration/uncertainty.hpp"

namespace voxreg::detail {

namespace {

/// Solves again with the degenerate directions held at the guess, if there are any.
Result hold_degenerate(CallScope& call, const Solution& solution, Assessment first) {
  const Formulation& problem = *solution.problem;
  if (first.weak_directions.empty()) {
    // Along a free axis the solver can slide to where the scan lines of both clouds coincide, which
    // looks like a constraint. If the guess already fits, the axis shows as free there.
    Assessment at_guess = assess(call, evaluate(call, {start_at(problem, solution.guess)}))[0];
    if (at_guess.weak_directions.empty() ||
        at_guess.result.fit_ratio < 0.75 * first.result.fit_ratio) {
      return first.result;
    }
    first.weak_directions = std::move(at_guess.weak_directions);
    first.result.degenerate_directions = std::move(at_guess.result.degenerate_directions);
  }
  Formulation holding = problem;
  for (const Vector6& direction : first.weak_directions) {
    Eigen::Map<Vector6>(holding.constraints.held[holding.constraints.held_count++]) = direction;
  }
  Solution again = solve(call, {start_at(holding, solution.guess)})[0];
  again.problem = &problem;  // The covariance should still show the held directions as weak.
  Result held = assess(call, {again})[0].result;
  held.iterations += first.result.iterations;
  held.degenerate_directions = std::move(first.result.degenerate_directions);
  return held;
}

/// One result for each run, in their order.
std::vector<Result> align_all(CallScope& call, std::vector<Solution> runs, Schedule schedule) {
  const std::vector<Solution> solutions = solve(call, std::move(runs), schedule);
  std::vector<Assessment> assessments = assess(call, solutions);
  std::vector<Result> results(solutions.size());
  for (std::size_t i = 0; i < solutions.size(); ++i) {
    results[i] = solutions[i].problem->options().hold_degenerate
                     ? hold_degenerate(call, solutions[i], std::move(assessments[i]))
                     : std::move(assessments[i].result);
  }
  return results;
}

}  // namespace

Result align(CallScope& call, const Formulation& problem, const Pose& guess) {
  return align_all(call, {start_at(problem, guess)}, Schedule::OneByOne)[0];
}

std::vector<Candidate> align_batch(CallScope& call, const Formulation& problem,
                                   const std::vector<Pose>& guesses) {
  std::vector<Solution> runs;
  runs.reserve(guesses.size());
  for (const Pose& guess : guesses) runs.push_back(start_at(problem, guess));
  std::vector<Candidate> candidates;
  for (Result& result : align_all(call, std::move(runs), Schedule::Batched)) {
    candidates.push_back({candidates.size(), std::move(result)});
  }
  const auto merit = [](const Result& r) { return std::pair(r.converged(), r.fit_ratio); };
  std::stable_sort(
      candidates.begin(), candidates.end(),
      [&](const Candidate& a, const Candidate& b) { return merit(a.result) > merit(b.result); });
  return candidates;
}

Linearization linearize(CallScope& call, const Formulation& problem, const Pose& T_target_source) {
  if (problem.refusal) return {};
  return to_linearization(evaluate(call, {start_at(problem, T_target_source)})[0]);
}

void check_batch_size(double guesses, const char* what) {
  constexpr int kMaxGuesses = 1'000'000;
  if (guesses <= kMaxGuesses) return;
  std::ostringstream message;
  message.precision(12);
  message << what << " has " << guesses << " guesses, and the limit is " << kMaxGuesses;
  throw InvalidArgument(message.str());
}

}  // namespace voxreg::detail
