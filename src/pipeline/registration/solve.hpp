#pragma once

// Step two of a registration: runs the optimiser. Whether to believe its answer is for `assess`.

#include <vector>

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// One run of the optimiser on one problem.
struct Solution {
  const Formulation* problem;
  Pose guess;
  core::SolverState state;
};

/// A run that is yet to be made, from a rigid `guess`.
Solution start_at(const Formulation& problem, const Pose& guess);

/// Takes each run to its end. The runs may be of different problems. Consecutive runs of one voxel
/// problem go side by side where that is faster. The GPU then sums in another order, so the last
/// bits can differ from those of a run on its own.
std::vector<Solution> solve(CallScope& call, std::vector<Solution> runs);

/// Linearises each run where it stands, and takes no step.
std::vector<Solution> evaluate(CallScope& call, std::vector<Solution> runs);

}  // namespace voxreg::detail
