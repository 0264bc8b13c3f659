#pragma once

// Step two of a registration: runs the optimiser. Whether to believe its answer is for the judge.

#include <vector>

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// One run of the optimiser on one problem.
struct Solution {
  const Formulation* problem;
  Pose guess;
  core::SolverState state;
  /// The sums of support at the final pose, if the engine found them along with it.
  std::shared_ptr<const core::CheckTotals> support_sums = nullptr;
};

/// A run that is yet to be made, from a rigid `guess`.
Solution start_at(const Formulation& problem, const Pose& guess);
std::vector<Solution> start_at_each(const Formulation& problem, const std::vector<Pose>& guesses);

/// A run from `pose`, whose locked axes stay at `guess`.
Solution continue_at(const Formulation& problem, const Pose& guess, const core::PivotPose& pose);

/// Calls `visit(first, last)` for each stretch of consecutive runs that share a problem.
template <typename Visit>
void for_each_problem(const std::vector<Solution>& runs, const Visit& visit) {
  for (auto first = runs.begin(), last = first; first != runs.end(); first = last) {
    while (last != runs.end() && last->problem == first->problem) ++last;
    visit(first, last);
  }
}

/// Takes each run to its end. The runs may be of different problems. Those of voxel methods go side
/// by side where that is faster. The GPU then sums in another order, so the last bits can differ
/// from those of a run on its own. `check` makes the support problem of a single run. It is
/// called while the solver works, and the engine may then give `support_sums` too.
std::vector<Solution> solve(CallScope& call, std::vector<Solution> runs,
                            const std::function<core::SupportProblem()>& check = {});

/// Linearises each run where it stands, and takes no step.
std::vector<Solution> evaluate(CallScope& call, std::vector<Solution> runs);

}  // namespace voxreg::detail
