#include "pipeline/registration/align.hpp"

#include <algorithm>

#include "pipeline/registration/retry.hpp"
#include "pipeline/registration/support.hpp"

namespace voxreg::detail {

namespace {

/// Solves each run, checks the solutions, and retries those that fail.
std::vector<Assessment> solve_checked(CallScope& call, const std::vector<Solution>& runs) {
  // For a single run, the host need not wait for the pose before it queues the check.
  std::function<core::SupportProblem()> check;
  if (runs.size() == 1 && !runs[0].problem->refusal) {
    reference_map(call, *runs[0].problem);
    check = [&] { return support_problem(call, *runs[0].problem); };
  }
  std::vector<Assessment> assessments = assess(call, solve(call, runs, check));
  for_each_problem(runs, [&](auto first, auto last) {
    retry_failures(call, first, last, assessments.begin() + (first - runs.begin()));
  });
  return assessments;
}

/// Keeps only those weak directions of `weak` along which `found` can move without losing support.
/// The others are weak only beside a far stronger one, as a road's length is beside its height.
void keep_free_directions(CallScope& call, const Formulation& problem, const Assessment& found,
                          Assessment& weak) {
  if (weak.weak_directions.empty()) return;
  const double distance = 1.5 * reference_map(call, problem).options.resolution;
  std::vector<Placement> moved;
  for (const WeakDirection& direction : weak.weak_directions) {
    for (const double length : {-distance, distance})
      moved.push_back({&problem, direction.moved(found.pose, length), found.result.fit_ratio});
  }
  const std::vector<Support> supports = support_of(call, moved);
  const bool trusted = found.result.converged();
  const double lost = std::min(0.45, 0.75 * found.result.support);
  for (auto i = static_cast<std::ptrdiff_t>(weak.weak_directions.size()) - 1; i >= 0; --i) {
    if (!trusted || std::max(supports[2 * i].of_overlap, supports[2 * i + 1].of_overlap) > lost)
      continue;
    weak.weak_directions.erase(weak.weak_directions.begin() + i);
    weak.result.degenerate_directions.erase(weak.result.degenerate_directions.begin() + i);
  }
}

/// Solves again with the free directions held at the guess, if there are any.
Result hold_degenerate(CallScope& call, const Formulation& problem, const Pose& guess,
                       Assessment first) {
  Assessment weak = first;
  if (weak.weak_directions.empty()) {
    // Along a free axis the solver can slide to where the scan lines of both clouds coincide, which
    // looks like a constraint. If the guess already fits, the axis shows as free there.
    weak = assess(call, evaluate(call, {start_at(problem, guess)}))[0];
    if (weak.result.fit_ratio < 0.75 * first.result.fit_ratio) return first.result;
  }
  keep_free_directions(call, problem, first, weak);
  Result result = std::move(first.result);
  if (!weak.weak_directions.empty()) {
    Formulation holding = problem;
    for (const WeakDirection& direction : weak.weak_directions) {
      Eigen::Map<Vector6>(holding.constraints.held[holding.constraints.held_count++]) =
          direction.normal;
    }
    const int earlier_iterations = result.iterations;
    const bool retried = result.retried;
    result = solve_checked(call, {start_at(holding, guess)})[0].result;
    result.iterations += earlier_iterations;
    result.retried |= retried;
  }
  result.degenerate_directions = std::move(weak.result.degenerate_directions);
  return result;
}

}  // namespace

std::vector<Result> align_each(CallScope& call, const std::vector<Solution>& runs) {
  std::vector<Assessment> assessments = solve_checked(call, runs);
  std::vector<Result> results(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Formulation& problem = *runs[i].problem;
    results[i] = problem.options().hold_degenerate
                     ? hold_degenerate(call, problem, runs[i].guess, std::move(assessments[i]))
                     : std::move(assessments[i].result);
  }
  return results;
}

Result align(CallScope& call, const Formulation& problem, const Pose& guess) {
  return align_each(call, {start_at(problem, guess)})[0];
}

std::vector<Candidate> align_batch(CallScope& call, const Formulation& problem,
                                   const std::vector<Pose>& guesses) {
  std::vector<Candidate> candidates;
  for (Result& result : align_each(call, start_at_each(problem, guesses))) {
    candidates.push_back({candidates.size(), std::move(result)});
  }
  const auto merit = [](const Result& r) { return std::pair(r.converged(), r.fit_ratio); };
  std::stable_sort(
      candidates.begin(), candidates.end(),
      [&](const Candidate& a, const Candidate& b) { return merit(a.result) > merit(b.result); });
  return candidates;
}

}  // namespace voxreg::detail
