#pragma once

// Proposes the guess again on coarse voxels, where the first solve has failed.

#include <vector>

#include "pipeline/registration/evidence.hpp"

namespace voxreg::detail {

bool deserves_retry(const Evidence& first, const SolverOptions& options);

/// Replaces each first try by the best pose that a retry from its guess finds, with its verdict.
void retry(CallScope& call, const Formulation& problem, const std::vector<Pose>& guesses,
           const std::vector<Evidence*>& first_tries);

}  // namespace voxreg::detail
