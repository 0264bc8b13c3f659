#include "pipeline/hypotheses/align.hpp"

#include <algorithm>
#include <numeric>

#include "pipeline/hypotheses/finish.hpp"
#include "pipeline/hypotheses/retry.hpp"
#include "pipeline/verdict/judge.hpp"

namespace voxreg::detail {

namespace {

/// Solves each run, retries those that fail, and gives each its verdict.
std::vector<Evidence> solve_and_judge(CallScope& call, const std::vector<Solution>& runs) {
  // For a single run, the host need not wait for the pose before it queues the check.
  std::function<core::SupportProblem()> patches;
  if (runs.size() == 1 && !runs[0].problem->refusal) {
    reference_map(call, *runs[0].problem);
    patches = [&] { return support_problem(call, *runs[0].problem); };
  }
  std::vector<Evidence> all = measure(call, solve(call, runs, patches));
  for_each_problem(runs, [&](auto first, auto last) {
    const Formulation& problem = *first->problem;
    std::vector<Pose> guesses;
    std::vector<Evidence*> failed;
    for (; first != last; ++first) {
      Evidence& found = all[first - runs.begin()];
      settle(call, problem, first->guess, found);
      if (deserves_retry(found, problem.options())) {
        guesses.push_back(first->guess);
        failed.push_back(&found);
      } else {
        found.result.status = verdict(found, problem.options());
      }
    }
    retry(call, problem, guesses, failed);
  });
  return all;
}

}  // namespace

std::vector<Result> align_each(CallScope& call, const std::vector<Solution>& runs) {
  std::vector<Result> results;
  results.reserve(runs.size());
  for (Evidence& found : solve_and_judge(call, runs)) results.push_back(std::move(found.result));
  return results;
}

Result align(CallScope& call, const Formulation& problem, const Pose& guess) {
  return align_each(call, {start_at(problem, guess)})[0];
}

std::vector<Candidate> align_batch(CallScope& call, const Formulation& problem,
                                   const std::vector<Pose>& guesses) {
  std::vector<Evidence> found = solve_and_judge(call, start_at_each(problem, guesses));
  std::vector<std::size_t> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](std::size_t i) {
    return std::pair(found[i].result.converged(), merit(found[i].support));
  };
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return key(a) > key(b); });
  std::vector<Candidate> candidates;
  candidates.reserve(order.size());
  for (const std::size_t i : order) candidates.push_back({i, std::move(found[i].result)});
  return candidates;
}

Result assess_pose(CallScope& call, const Formulation& problem, const Pose& T_target_source) {
  const Evidence given = measure_as_given(call, {start_at(problem, T_target_source)})[0];
  Result result = given.result;
  result.T_target_source = T_target_source;
  result.status = verdict(given, problem.options());
  return result;
}

}  // namespace voxreg::detail
