#pragma once

#include <vector>

#include "pipeline/registration/formulate.hpp"

namespace voxreg::detail {

/// Optimises from a rigid `guess`, and judges the outcome.
Result solve(CallScope& call, const Formulation& setup, const Pose& guess,
             const SolverOptions& options);

/// The same from each guess, ranked. Voxel methods only.
std::vector<Candidate> solve_batch(CallScope& call, const Formulation& setup,
                                   const std::vector<Pose>& guesses, const SolverOptions& options);

/// Runs every state to its end, for a problem that may differ from `setup`'s in its points.
void optimize_all(Engine& engine, const Formulation& setup, const core::Problem& problem,
                  const core::SolverSettings& settings, Reduction reduction,
                  std::vector<core::SolverState>& states);

/// Throws `InvalidArgument` if `what` has more guesses than one call takes.
void check_batch_size(double guesses, const char* what);

Linearization linearize(CallScope& call, const Formulation& setup, const Pose& T_target_source);

}  // namespace voxreg::detail
